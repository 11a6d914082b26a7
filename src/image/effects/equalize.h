#ifndef ISOFEED_SRC_IMAGE_EFFECTS_EQUALIZE_H_
#define ISOFEED_SRC_IMAGE_EFFECTS_EQUALIZE_H_

#include <cstdint>

#include "src/image/effects/arithmetic.h"

namespace isofeed::internal::image::effects {

// Spreads each channel's values so that its histogram is about flat.
struct Equalize {
  ISOFEED_PORTABLE void FillTable(const Histogram& histogram, int channel,
                                  uint8_t* table) const {
    const uint32_t* const counts = histogram.counts[channel];
    int most = 255;
    while (counts[most] == 0) --most;
    uint32_t below_most = 0;
    for (int value = 0; value < most; ++value) below_most += counts[value];
    const uint32_t step = below_most / 255;
    uint32_t below = 0;
    for (int value = 0; value < 256; below += counts[value++])
      table[value] = step == 0 ? value : Min((below + step / 2) / step, 255U);
  }
};

}  // namespace isofeed::internal::image::effects

#endif  // ISOFEED_SRC_IMAGE_EFFECTS_EQUALIZE_H_
