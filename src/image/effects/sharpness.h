#ifndef ISOFEED_SRC_IMAGE_EFFECTS_SHARPNESS_H_
#define ISOFEED_SRC_IMAGE_EFFECTS_SHARPNESS_H_

#include <cstdint>

#include "src/image/effects/arithmetic.h"

namespace isofeed::internal::image::effects {

// Blends with a smoothed copy. The outermost pixels stay as they are.
struct Sharpness {
  template <typename Picture>
  ISOFEED_PORTABLE Pixel Paint(const Picture& in, int y, int x) const {
    const Pixel centre = in.At(y, x);
    if (y == 0 || x == 0 || y + 1 == in.height || x + 1 == in.width)
      return centre;
    // Red and blue are summed side by side in one word.
    uint32_t red_and_blue = 0;
    uint32_t green = 0;
    for (int row = y - 1; row <= y + 1; ++row) {
      for (int column = x - 1; column <= x + 1; ++column) {
        const Pixel pixel = in.At(row, column);
        red_and_blue += pixel & 0xFF00FF;
        green += ChannelOf(pixel, 1);
      }
    }
    return EachChannel([&](int c) {
      const uint32_t sum = c == 1 ? green : red_and_blue >> 8 * c & 0xFFFF;
      const uint32_t own = ChannelOf(centre, c);
      return Blend((sum + 4 * own + 6) / 13, own, factor);
    });
  }

  int factor;
};

}  // namespace isofeed::internal::image::effects

#endif  // ISOFEED_SRC_IMAGE_EFFECTS_SHARPNESS_H_
