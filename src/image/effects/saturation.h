#ifndef ISOFEED_SRC_IMAGE_EFFECTS_SATURATION_H_
#define ISOFEED_SRC_IMAGE_EFFECTS_SATURATION_H_

#include <cstdint>

#include "src/image/effects/arithmetic.h"

namespace isofeed::internal::image::effects {

// Blends each pixel with its own grey, so the factor 0 makes the image grey.
struct Saturation {
  template <typename Picture>
  ISOFEED_PORTABLE Pixel Paint(const Picture& in, int y, int x) const {
    const auto pixel = in.At(y, x);
    int gray = kFactorOne / 2;
    for (int c = 0; c < 3; ++c) gray += GrayWeight(c) * ChannelOf(pixel, c);
    return EachChannel([&](int c) {
      return Blend(gray >> kFactorBits, ChannelOf(pixel, c), factor);
    });
  }

  int factor;
};

}  // namespace isofeed::internal::image::effects

#endif  // ISOFEED_SRC_IMAGE_EFFECTS_SATURATION_H_
