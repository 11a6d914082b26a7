#ifndef ISOFEED_SRC_IMAGE_AXIS_FILTER_H_
#define ISOFEED_SRC_IMAGE_AXIS_FILTER_H_

#include <cstdint>

#include "isofeed/pipeline/image.h"
#include "isofeed/rng/philox.h"

namespace isofeed::internal::image {

// The weights of one output of a resize add up to 1 << kWeightBits.
inline constexpr int kWeightBits = 14;

// The filter that resizes one axis, on the CPU and on a GPU. Lengths are in
// units of 1 / (2 * to) input pixels, which makes every centre an integer.
class AxisFilter {
 public:
  ISOFEED_HOST_DEVICE AxisFilter(int from, int to, Interpolation kind)
      : from_(from),
        to_(to),
        // Every filter leaves an axis of unchanged length as it is.
        kind_(from == to ? Interpolation::kNearestExact : kind) {}

  // Whether an output can fall outside the range of the inputs.
  ISOFEED_HOST_DEVICE bool overshoots() const {
    return kind_ == Interpolation::kBicubic;
  }

  // More than the number of inputs that any output has.
  ISOFEED_HOST_DEVICE int64_t room() const {
    return blends() ? radius() / to_ + 2 : 2;
  }

  // The inputs that an output depends on.
  ISOFEED_HOST_DEVICE int Begin(int64_t output) const {
    if (!blends()) return Nearest(output);
    const int64_t start = center(output) - radius() + to_;
    return start < 0 ? 0 : static_cast<int>(start / (2 * to_));
  }
  ISOFEED_HOST_DEVICE int End(int64_t output) const {
    if (!blends()) return Nearest(output) + 1;
    const int64_t end = (center(output) + radius() + to_ - 1) / (2 * to_);
    return static_cast<int>(end < from_ ? end : from_);
  }

  // Writes the weights of an output's `count` inputs, which start at `begin`.
  ISOFEED_HOST_DEVICE void Weigh(int output, int begin, int count,
                                 int16_t* weights) const {
    int64_t total = 0;
    for (int tap = 0; count > 1 && tap < count; ++tap)
      total += Height(output, begin + tap);
    // Rounding the running sum, not each weight, keeps their total exact. The
    // sum starts at the total, so that it is never negative.
    int64_t sum = total;
    int64_t given = 1 << kWeightBits;
    for (int tap = 0; tap < count - 1; ++tap) {
      sum += Height(output, begin + tap);
      const auto rounded = static_cast<int64_t>(
          static_cast<uint64_t>((sum << kWeightBits) + total / 2) / total);
      weights[tap] = static_cast<int16_t>(rounded - given);
      given = rounded;
    }
    weights[count - 1] = static_cast<int16_t>((2 << kWeightBits) - given);
  }

 private:
  ISOFEED_HOST_DEVICE bool blends() const {
    return kind_ == Interpolation::kBilinear || overshoots();
  }
  // The length of an input or an output pixel, whichever is longer.
  ISOFEED_HOST_DEVICE int64_t unit() const {
    return 2 * (from_ > to_ ? from_ : to_);
  }
  ISOFEED_HOST_DEVICE int64_t radius() const {
    return overshoots() ? 2 * unit() : unit();
  }
  ISOFEED_HOST_DEVICE int64_t center(int64_t output) const {
    return (2 * output + 1) * from_;
  }

  ISOFEED_HOST_DEVICE int Nearest(int64_t output) const {
    if (from_ == to_) return static_cast<int>(output);
    // PyTorch rounds both the ratio and the product to float32, and so must
    // this.
    const float ratio = static_cast<float>(from_) / static_cast<float>(to_);
    const float place = static_cast<float>(output) +
                        (kind_ == Interpolation::kNearestExact ? 0.5F : 0);
    const auto input = static_cast<int64_t>(place * ratio);
    return static_cast<int>(input < from_ ? input : from_ - 1);
  }

  // A triangle, or Keys's cubic with a = -1/2.
  ISOFEED_HOST_DEVICE int64_t Height(int64_t output, int64_t input) const {
    const int64_t offset = (2 * input + 1) * to_ - center(output);
    const int64_t distance = offset < 0 ? -offset : offset;
    if (!overshoots()) return unit() - distance;
    constexpr int64_t kOne = 1 << 16;
    const int64_t t = distance * kOne / unit();
    const int64_t cubic =
        t < kOne ? (3 * t - 5 * kOne) * t * t + 2 * kOne * kOne * kOne
                 : (kOne - t) * (2 * kOne - t) * (2 * kOne - t);
    return cubic >> 28;
  }

  int64_t from_;
  int64_t to_;
  Interpolation kind_;
};

}  // namespace isofeed::internal::image

#endif  // ISOFEED_SRC_IMAGE_AXIS_FILTER_H_
