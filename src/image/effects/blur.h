#ifndef ISOFEED_SRC_IMAGE_EFFECTS_BLUR_H_
#define ISOFEED_SRC_IMAGE_EFFECTS_BLUR_H_

#include <cstdint>

#include "src/image/effects/arithmetic.h"

namespace isofeed::internal::image::effects {

// Blurs along one axis. Beyond an edge, the image is mirrored about its
// outermost pixel.
struct Blur {
  static constexpr int kMaxRadius = 31;
  // The weights of all pixels add up to 1 << kSumBits.
  static constexpr int kSumBits = 12;

  template <typename Picture>
  ISOFEED_PORTABLE Pixel Paint(const Picture& in, int y, int x) const {
    const int last = (vertical ? in.height : in.width) - 1;
    // The three channels are summed side by side in one word.
    constexpr int kSlotBits = 21;
    const auto spread_at = [&](int offset) {
      int place = (vertical ? y : x) + offset;
      // The clamp serves images that are smaller than the kernel.
      place = Clamp(place < 0      ? -place
                    : place > last ? 2 * last - place
                                   : place,
                    0, last);
      const uint64_t pixel = vertical ? in.At(place, x) : in.At(y, place);
      return (pixel & 0xFF) | (pixel & 0xFF00) << (kSlotBits - 8) |
             (pixel & 0xFF0000) << (2 * kSlotBits - 16);
    };
    uint64_t sums = weights[0] * spread_at(0);
    for (int i = 1; i <= radius; ++i)
      sums += weights[i] * (spread_at(-i) + spread_at(i));
    return EachChannel([&](int c) {
      const uint32_t sum = sums >> c * kSlotBits & ((1 << kSlotBits) - 1);
      return (sum + (1 << (kSumBits - 1))) >> kSumBits;
    });
  }

  // By the distance from the centre.
  uint16_t weights[kMaxRadius + 1];
  int radius;
  bool vertical;
};

}  // namespace isofeed::internal::image::effects

#endif  // ISOFEED_SRC_IMAGE_EFFECTS_BLUR_H_
