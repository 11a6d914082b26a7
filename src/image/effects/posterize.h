#ifndef ISOFEED_SRC_IMAGE_EFFECTS_POSTERIZE_H_
#define ISOFEED_SRC_IMAGE_EFFECTS_POSTERIZE_H_

#include <cstdint>

#include "src/image/effects/arithmetic.h"

namespace isofeed::internal::image::effects {

// Keeps the highest bits of each value.
struct Posterize {
  template <typename Picture>
  ISOFEED_PORTABLE Pixel Paint(const Picture& in, int y, int x) const {
    return in.At(y, x) & (0xFF00 >> bits & 0xFF) * MakePixel(1, 1, 1);
  }

  int bits;
};

}  // namespace isofeed::internal::image::effects

#endif  // ISOFEED_SRC_IMAGE_EFFECTS_POSTERIZE_H_
