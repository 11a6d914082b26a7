#ifndef ISOFEED_SRC_IMAGE_DEVICE_IDCT_H_
#define ISOFEED_SRC_IMAGE_DEVICE_IDCT_H_

// The accurate integer inverse DCT of Loeffler, Ligtenberg and Moschytz, with
// the constants and roundings that give libjpeg-turbo's samples.
//
// That library's plain and vector versions agree only while no number outgrows
// the 16 bits that the vector versions give it. No photo comes near that, and a
// block that does is refused.

#include <cstdint>

#include "src/image/device/portable.h"

namespace isofeed::internal::image::device {

// Tells whether some signed numbers all fit in kBits bits.
template <int kBits>
class RangeCheck {
 public:
  ISOFEED_PORTABLE void Add(int value) {
    seen_ |= static_cast<uint32_t>(value) + (1U << (kBits - 1));
  }
  ISOFEED_PORTABLE bool ok() const { return seen_ >> kBits == 0; }

 private:
  uint32_t seen_ = 0;
};

// For the inputs of either pass, two of which the vector versions may add.
using IdctInputCheck = RangeCheck<15>;

// Transforms 8 values in place, and divides them by 1 << kShift. Constants have
// 13 bits of fraction. The sums are unsigned so that any input is defined.
template <int kStride, int kShift>
ISOFEED_PORTABLE void InverseDct8(int* values) {
  const auto in = [&](int i) {
    return static_cast<uint32_t>(values[i * kStride]);
  };
  constexpr uint32_t kHalf = 1U << (kShift - 1);
  const uint32_t sum = ((in(0) + in(4)) << 13) + kHalf;
  const uint32_t difference = ((in(0) - in(4)) << 13) + kHalf;
  const uint32_t turn = (in(2) + in(6)) * 4433;
  const uint32_t wide = turn + in(2) * 6270;
  const uint32_t narrow = turn - in(6) * 15137;
  const uint32_t even[4] = {sum + wide, difference + narrow,
                            difference - narrow, sum - wide};

  const uint32_t all = (in(1) + in(3) + in(5) + in(7)) * 9633;
  const uint32_t of_1_7 = (in(1) + in(7)) * 7373;
  const uint32_t of_3_5 = (in(3) + in(5)) * 20995;
  const uint32_t of_3_7 = all - (in(3) + in(7)) * 16069;
  const uint32_t of_1_5 = all - (in(1) + in(5)) * 3196;
  const uint32_t odd[4] = {
      in(1) * 12299 - of_1_7 + of_1_5, in(3) * 25172 - of_3_5 + of_3_7,
      in(5) * 16819 - of_3_5 + of_1_5, in(7) * 2446 - of_1_7 + of_3_7};

  ISOFEED_UNROLL
  for (int i = 0; i < 4; ++i) {
    values[i * kStride] = static_cast<int>(even[i] + odd[i]) >> kShift;
    values[(7 - i) * kStride] = static_cast<int>(even[i] - odd[i]) >> kShift;
  }
}

// Turns dequantised coefficients that passed an IdctInputCheck into 8 rows of
// samples, `stride` words apart. Returns false if the block must be refused.
ISOFEED_PORTABLE bool InverseDct(int (&block)[64], uint64_t* out,
                                 uint32_t stride) {
  IdctInputCheck between;
  // Beyond this range, the plain version wraps where the others saturate.
  RangeCheck<10> samples;
  ISOFEED_UNROLL
  for (int x = 0; x < 8; ++x) InverseDct8<8, 11>(block + x);
  ISOFEED_UNROLL
  for (int y = 0; y < 8; ++y) {
    int* const row = block + 8 * y;
    ISOFEED_UNROLL
    for (int x = 0; x < 8; ++x) between.Add(row[x]);
    InverseDct8<1, 18>(row);
    uint32_t halves[2] = {};
    ISOFEED_UNROLL
    for (int x = 0; x < 8; ++x) {
      samples.Add(row[x]);
      halves[x / 4] += static_cast<uint32_t>(Clamp(row[x] + 128, 0, 255))
                       << x % 4 * 8;
    }
    out[y * stride] = uint64_t{halves[1]} << 32 | halves[0];
  }
  return between.ok() && samples.ok();
}

}  // namespace isofeed::internal::image::device

#endif  // ISOFEED_SRC_IMAGE_DEVICE_IDCT_H_
