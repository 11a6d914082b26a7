#ifndef ISOFEED_SRC_IMAGE_DEVICE_RESIZE_PASS_H_
#define ISOFEED_SRC_IMAGE_DEVICE_RESIZE_PASS_H_

#include <cstdint>

#include "src/image/axis_filter.h"
#include "src/image/device/job.h"

namespace isofeed::internal::image::device {

// Fills in one lane's share of a pass's filter, ahead of the pass.
ISOFEED_PORTABLE void BuildFilter(const Task& task, const ResizePass& resize,
                                  int outputs, int lane, int lanes) {
  const AxisFilter filter(resize.from, resize.to, resize.interpolation);
  for (int i = lane; i < outputs; i += lanes) {
    const int output = resize.first + (resize.reversed ? outputs - 1 - i : i);
    const int begin = filter.Begin(output);
    const int count = filter.End(output) - begin;
    uint16_t* const taps =
        task.InWorkspace<uint16_t>(resize.filter) + i * resize.stride;
    taps[0] = begin - filter.Begin(resize.first);
    taps[1] = count;
    filter.Weigh(output, begin, count, reinterpret_cast<int16_t*>(taps + 2));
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
    constexpr int kHalf = 1 << (kWeightBits - 1);
    int sums[3] = {kHalf, kHalf, kHalf};
    ISOFEED_DO_NOT_UNROLL
    for (int tap = 0; tap < count; ++tap) {
      const int weight = static_cast<int16_t>(ReadOnly(taps + 2 + tap));
      const Pixel pixel =
          kHeight ? in_.At(first + tap, x) : in_.At(y, first + tap);
      ISOFEED_UNROLL
      for (int c = 0; c < 3; ++c)
        sums[c] += weight * static_cast<int>(ChannelOf(pixel, c));
    }
    return effects::EachChannel(
        [&](int c) { return Clamp(sums[c] >> kWeightBits, 0, 255); });
  }

 private:
  InputPicture in_;
  const uint16_t* filter_;
  int stride_;
};

}  // namespace isofeed::internal::image::device

#endif  // ISOFEED_SRC_IMAGE_DEVICE_RESIZE_PASS_H_
