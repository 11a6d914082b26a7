#ifndef ISOFEED_SRC_IMAGE_EFFECTS_ARITHMETIC_H_
#define ISOFEED_SRC_IMAGE_EFFECTS_ARITHMETIC_H_

#include <cstdint>

#include "src/image/device/pixel.h"

namespace isofeed::internal::image::effects {

using device::ChannelOf;
using device::Clamp;
using device::MakePixel;
using device::Max;
using device::Min;
using device::Pixel;

// A factor is a whole number of 65,536ths.
inline constexpr int kFactorBits = 16;
inline constexpr int kFactorOne = 1 << kFactorBits;

// Goes from `base` toward `value` by a factor of up to 100, and rounds down.
ISOFEED_PORTABLE int Blend(int base, int value, int factor) {
  return Clamp(base + ((value - base) * factor >> kFactorBits), 0, 255);
}

// The pixel whose channel c is value_of(c).
template <typename Function>
ISOFEED_PORTABLE Pixel EachChannel(const Function& value_of) {
  return MakePixel(value_of(0), value_of(1), value_of(2));
}

// BT.601's weight of a channel in grey, as a factor.
ISOFEED_PORTABLE int GrayWeight(int channel) {
  return channel == 0 ? 19595 : channel == 1 ? 38470 : 7471;
}

// How many pixels have each value in each channel.
struct Histogram {
  uint32_t counts[3][256];
};

}  // namespace isofeed::internal::image::effects

#endif  // ISOFEED_SRC_IMAGE_EFFECTS_ARITHMETIC_H_
