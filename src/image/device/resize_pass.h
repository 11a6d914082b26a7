#ifndef ISOFEED_SRC_IMAGE_DEVICE_RESIZE_PASS_H_
#define ISOFEED_SRC_IMAGE_DEVICE_RESIZE_PASS_H_

#include <cstdint>

#include "src/image/device/pixel.h"
#include "src/image/triangle.h"

namespace isofeed::internal::image::device {

// Fills in one lane's share of a pass's filter, ahead of the pass.
ISOFEED_PORTABLE void BuildFilter(const Task& task, const ResizePass& resize,
                                  int outputs, int lane, int lanes) {
  const Triangle triangle = {resize.from, resize.to};
  for (int i = lane; i < outputs; i += lanes) {
    const int output = resize.first + (resize.reversed ? outputs - 1 - i : i);
    const int begin = triangle.Begin(output);
    const int count = triangle.End(output) - begin;
    uint16_t* const taps =
        task.InWorkspace<uint16_t>(resize.filter) + i * resize.stride;
    taps[0] = begin - triangle.Begin(resize.first);
    taps[1] = count;
    triangle.Weigh(output, begin, count, taps + 2);
  }
}

// Resizes the height, or else the width.
template <bool kHeight>
class ResizePainter {
 public:
  ISOFEED_PORTABLE ResizePainter(const Task& task, const Pass& pass)
      : in_(task, pass.in),
        filter_(task.InWorkspace<uint16_t>(pass.resize.filter)),
        stride_(pass.resize.stride) {}

  ISOFEED_PORTABLE Pixel operator()(int y, int x) const {
    const uint16_t* const taps = filter_ + (kHeight ? y : x) * stride_;
    const int first = ReadOnly(taps);
    const int count = ReadOnly(taps + 1);
    constexpr uint32_t kHalf = 1 << (kWeightBits - 1);
    uint32_t sums[3] = {kHalf, kHalf, kHalf};
    ISOFEED_DO_NOT_UNROLL
    for (int tap = 0; tap < count; ++tap) {
      const uint32_t weight = ReadOnly(taps + 2 + tap);
      const Pixel pixel =
          kHeight ? in_.At(first + tap, x) : in_.At(y, first + tap);
      ISOFEED_UNROLL
      for (int c = 0; c < 3; ++c) sums[c] += weight * ChannelOf(pixel, c);
    }
    return MakePixel(sums[0] >> kWeightBits, sums[1] >> kWeightBits,
                     sums[2] >> kWeightBits);
  }

 private:
  InputPicture in_;
  const uint16_t* filter_;
  int stride_;
};

}  // namespace isofeed::internal::image::device

#endif  // ISOFEED_SRC_IMAGE_DEVICE_RESIZE_PASS_H_
