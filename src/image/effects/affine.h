#ifndef ISOFEED_SRC_IMAGE_EFFECTS_AFFINE_H_
#define ISOFEED_SRC_IMAGE_EFFECTS_AFFINE_H_

#include <cstdint>

#include "src/image/effects/arithmetic.h"

namespace isofeed::internal::image::effects {

// Shears, shifts or turns the image within its frame, and fills with zeros.
struct Affine {
  // Places are whole numbers of 2^-24 pixels.
  static constexpr int kPlaceBits = 24;

  template <typename Picture>
  ISOFEED_PORTABLE Pixel Paint(const Picture& in, int y, int x) const {
    const int64_t row = rows[0] * y + rows[1] * x + rows[2];
    const int64_t column = columns[0] * y + columns[1] * x + columns[2];
    const auto at = [&](int64_t top, int64_t left) -> Pixel {
      if (top < 0 || top >= in.height || left < 0 || left >= in.width) return 0;
      return in.At(static_cast<int>(top), static_cast<int>(left));
    };
    if (!bilinear) return at(Nearest(row), Nearest(column));

    constexpr int kShareBits = 11;
    constexpr uint32_t kWhole = 1 << kShareBits;
    const uint32_t down = row >> (kPlaceBits - kShareBits) & (kWhole - 1);
    const uint32_t right = column >> (kPlaceBits - kShareBits) & (kWhole - 1);
    const int64_t top = row >> kPlaceBits;
    const int64_t left = column >> kPlaceBits;
    if (down == 0 && right == 0) return at(top, left);
    // A difference may wrap, but the sum that it goes into is right.
    const auto between = [](uint32_t from, uint32_t to, uint32_t share) {
      return from * kWhole + (to - from) * share;
    };
    const auto blend = [&](const auto& corner) {
      return EachChannel([&](int c) {
        const auto across = [&](int line) {
          return between(ChannelOf(corner(top + line, left), c),
                         ChannelOf(corner(top + line, left + 1), c), right);
        };
        return (between(across(0), across(1), down) + kWhole * kWhole / 2) >>
               2 * kShareBits;
      });
    };
    if (top < -1 || top >= in.height || left < -1 || left >= in.width) return 0;
    if (top < 0 || top + 1 == in.height || left < 0 || left + 1 == in.width)
      return blend(at);
    return blend([&](int64_t line, int64_t place) {
      return in.At(static_cast<int>(line), static_cast<int>(place));
    });
  }

  // Rounds half to even.
  static ISOFEED_PORTABLE int64_t Nearest(int64_t place) {
    return (place + (1 << (kPlaceBits - 1)) - 1 + (place >> kPlaceBits & 1)) >>
           kPlaceBits;
  }

  // Output pixel (y, x) comes from the row rows[0] * y + rows[1] * x + rows[2],
  // and likewise from a column.
  int64_t rows[3];
  int64_t columns[3];
  bool bilinear;
};

}  // namespace isofeed::internal::image::effects

#endif  // ISOFEED_SRC_IMAGE_EFFECTS_AFFINE_H_
