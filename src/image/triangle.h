#ifndef ISOFEED_SRC_IMAGE_TRIANGLE_H_
#define ISOFEED_SRC_IMAGE_TRIANGLE_H_

#include <cstdint>

#include "isofeed/rng/philox.h"

namespace isofeed::internal::image {

// The weights of one output of a resize add up to 1 << kWeightBits.
inline constexpr int kWeightBits = 14;

// The triangle filter that resizes one axis, on the CPU and on a GPU. Lengths
// are in units of 1 / (2 * to) input pixels, which makes every centre an
// integer.
struct Triangle {
  int64_t from;
  int64_t to;

  ISOFEED_HOST_DEVICE int64_t radius() const {
    return 2 * (from > to ? from : to);
  }
  ISOFEED_HOST_DEVICE int64_t center(int64_t output) const {
    return (2 * output + 1) * from;
  }
  // More than the number of inputs that any output has.
  ISOFEED_HOST_DEVICE int64_t room() const { return radius() / to + 2; }

  ISOFEED_HOST_DEVICE int64_t Height(int64_t output, int64_t input) const {
    const int64_t offset = (2 * input + 1) * to - center(output);
    return radius() - (offset < 0 ? -offset : offset);
  }

  // The inputs with a positive height.
  ISOFEED_HOST_DEVICE int Begin(int64_t output) const {
    const int64_t start = center(output) - radius() + to;
    return start < 0 ? 0 : static_cast<int>(start / (2 * to));
  }
  ISOFEED_HOST_DEVICE int End(int64_t output) const {
    const int64_t end = (center(output) + radius() + to - 1) / (2 * to);
    return static_cast<int>(end < from ? end : from);
  }

  // Writes the weights of an output's `count` inputs, which start at `begin`.
  ISOFEED_HOST_DEVICE void Weigh(int output, int begin, int count,
                                 uint16_t* weights) const {
    uint64_t total = 0;
    for (int tap = 0; tap < count; ++tap) total += Height(output, begin + tap);
    // Rounding the running sum, not each weight, keeps their total exact.
    uint64_t sum = 0;
    uint64_t given = 0;
    for (int tap = 0; tap < count - 1; ++tap) {
      sum += Height(output, begin + tap);
      const uint64_t rounded = ((sum << kWeightBits) + total / 2) / total;
      weights[tap] = static_cast<uint16_t>(rounded - given);
      given = rounded;
    }
    weights[count - 1] = static_cast<uint16_t>((1 << kWeightBits) - given);
  }
};

}  // namespace isofeed::internal::image

#endif  // ISOFEED_SRC_IMAGE_TRIANGLE_H_
