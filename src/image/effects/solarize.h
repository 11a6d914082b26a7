#ifndef ISOFEED_SRC_IMAGE_EFFECTS_SOLARIZE_H_
#define ISOFEED_SRC_IMAGE_EFFECTS_SOLARIZE_H_

#include <cstdint>

#include "src/image/effects/arithmetic.h"

namespace isofeed::internal::image::effects {

// Inverts the values from a threshold up.
struct Solarize {
  template <typename Picture>
  ISOFEED_PORTABLE Pixel Paint(const Picture& in, int y, int x) const {
    const auto pixel = in.At(y, x);
    return EachChannel([&](int c) {
      const int value = ChannelOf(pixel, c);
      return value < threshold ? value : 255 - value;
    });
  }

  int threshold;
};

}  // namespace isofeed::internal::image::effects

#endif  // ISOFEED_SRC_IMAGE_EFFECTS_SOLARIZE_H_
