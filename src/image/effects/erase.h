#ifndef ISOFEED_SRC_IMAGE_EFFECTS_ERASE_H_
#define ISOFEED_SRC_IMAGE_EFFECTS_ERASE_H_

#include <cstdint>

#include "isofeed/rng/philox.h"
#include "src/image/effects/arithmetic.h"

namespace isofeed::internal::image::effects {

// Overwrites a box with one colour, or with noise.
struct Erase {
  template <typename Picture>
  ISOFEED_PORTABLE Pixel Paint(const Picture& in, int y, int x) const {
    if (y < top || y >= bottom || x < left || x >= right) return in.At(y, x);
    if (!noise) return color;
    const uint32_t bits = Philox(y, x, noise_key).words[0];
    return gray ? (bits & 0xFF) * MakePixel(1, 1, 1) : bits & 0xFFFFFF;
  }

  int top, left, bottom, right;
  uint64_t noise_key;
  Pixel color;
  bool noise;
  // Whether the image has one channel.
  bool gray;
};

}  // namespace isofeed::internal::image::effects

#endif  // ISOFEED_SRC_IMAGE_EFFECTS_ERASE_H_
