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
      return top >= 0 && top < in.height && left >= 0 && left < in.width
                 ? in.At(static_cast<int>(top), static_cast<int>(left))
                 : 0;
    };
    if (!bilinear) return at(Nearest(row), Nearest(column));

    constexpr int kShareBits = 11;
    constexpr uint32_t kWhole = 1 << kShareBits;
    const uint32_t down = row >> (kPlaceBits - kShareBits) & (kWhole - 1);
    const uint32_t right = column >> (kPlaceBits - kShareBits) & (kWhole - 1);
    const int64_t top = row >> kPlaceBits;
    const int64_t left = column >> kPlaceBits;
    const Pixel corners[] = {at(top, left), at(top, left + 1),
                             at(top + 1, left), at(top + 1, left + 1)};
    return EachChannel([&](int c) {
      const auto across = [&](int first) {
        return ChannelOf(corners[first], c) * (kWhole - right) +
               ChannelOf(corners[first + 1], c) * right;
      };
      return (across(0) * (kWhole - down) + across(2) * down +
              kWhole * kWhole / 2) >>
             2 * kShareBits;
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
