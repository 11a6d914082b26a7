#ifndef ISOFEED_SRC_IMAGE_EFFECTS_SHARPNESS_H_
#define ISOFEED_SRC_IMAGE_EFFECTS_SHARPNESS_H_

#include <cstdint>

#include "src/image/effects/arithmetic.h"

namespace isofeed::internal::image::effects {

// Blends with a smoothed copy. The outermost pixels stay as they are.
struct Sharpness {
  template <typename Picture>
  ISOFEED_PORTABLE Pixel Paint(const Picture& in, int y, int x) const {
    const auto centre = in.At(y, x);
    if (y == 0 || x == 0 || y + 1 == in.height || x + 1 == in.width)
      return centre;
    return EachChannel([&](int c) {
      uint32_t sum = 0;
      for (int row = -1; row <= 1; ++row) {
        for (int column = -1; column <= 1; ++column)
          sum += ChannelOf(in.At(y + row, x + column), c);
      }
      const uint32_t own = ChannelOf(centre, c);
      return Blend((sum + 4 * own + 6) / 13, own, factor);
    });
  }

  int factor;
};

}  // namespace isofeed::internal::image::effects

#endif  // ISOFEED_SRC_IMAGE_EFFECTS_SHARPNESS_H_
