#ifndef ISOFEED_SRC_IMAGE_EFFECTS_CONTRAST_H_
#define ISOFEED_SRC_IMAGE_EFFECTS_CONTRAST_H_

#include <cstdint>

#include "src/image/effects/arithmetic.h"

namespace isofeed::internal::image::effects {

// Blends with the image's mean grey.
struct Contrast {
  ISOFEED_PORTABLE void FillTable(const Histogram& histogram, int /*channel*/,
                                  uint8_t* table) const {
    int64_t pixels = 0;
    int64_t grays = 0;
    for (int value = 0; value < 256; ++value) {
      pixels += histogram.counts[0][value];
      for (int c = 0; c < 3; ++c)
        grays += int64_t{histogram.counts[c][value]} * value * GrayWeight(c);
    }
    // The mean keeps its fraction, which a large factor would magnify.
    const int64_t mean = grays / pixels;
    for (int value = 0; value < 256; ++value) {
      const int64_t change =
          (int64_t{value} * kFactorOne - mean) * factor >> kFactorBits;
      table[value] =
          Clamp(static_cast<int>((mean + change) >> kFactorBits), 0, 255);
    }
  }

  int factor;
};

}  // namespace isofeed::internal::image::effects

#endif  // ISOFEED_SRC_IMAGE_EFFECTS_CONTRAST_H_
