#ifndef ISOFEED_SRC_IMAGE_EFFECTS_AUTO_CONTRAST_H_
#define ISOFEED_SRC_IMAGE_EFFECTS_AUTO_CONTRAST_H_

#include <cstdint>

#include "src/image/effects/arithmetic.h"

namespace isofeed::internal::image::effects {

// Stretches each channel, so that it reaches from 0 to 255.
struct AutoContrast {
  ISOFEED_PORTABLE void FillTable(const Histogram& histogram, int channel,
                                  uint8_t* table) const {
    int least = 0;
    int most = 255;
    while (histogram.counts[channel][least] == 0) ++least;
    while (histogram.counts[channel][most] == 0) --most;
    for (int value = 0; value < 256; ++value)
      table[value] =
          least == most ? value
                        : Clamp((value - least) * 255 / (most - least), 0, 255);
  }
};

}  // namespace isofeed::internal::image::effects

#endif  // ISOFEED_SRC_IMAGE_EFFECTS_AUTO_CONTRAST_H_
