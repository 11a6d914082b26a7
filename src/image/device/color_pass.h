#ifndef ISOFEED_SRC_IMAGE_DEVICE_COLOR_PASS_H_
#define ISOFEED_SRC_IMAGE_DEVICE_COLOR_PASS_H_

// Makes pixels from a JPEG's planes, with libjpeg-turbo's smooth upsampling and
// its conversion from YCbCr.

#include <cstdint>

#include "src/image/device/job.h"

namespace isofeed::internal::image::device {

ISOFEED_PORTABLE Pixel YccToRgb(int luma, int blue, int red) {
  const int base = (luma << 16) + (1 << 15);
  blue -= 128;
  red -= 128;
  return MakePixel(Clamp((base + 91881 * red) >> 16, 0, 255),
                   Clamp((base - 22554 * blue - 46802 * red) >> 16, 0, 255),
                   Clamp((base + 116130 * blue) >> 16, 0, 255));
}

enum class Upsampling {
  // There is no chroma, or it is not needed.
  kGray,
  // Each sample is repeated, if it stands for several pixels.
  kRepeat,
  // A pixel takes 3/4 of the nearest sample and 1/4 of the next.
  kSmoothAcross,
  kSmoothDown,
  kSmoothBoth
};

ISOFEED_PORTABLE Upsampling UpsamplingOf(const Job& job) {
  if (job.planes[1].width == 0) return Upsampling::kGray;
  if (job.shift_down > 1 || job.shift_across > 1) return Upsampling::kRepeat;
  if (job.shift_down == 0)
    return job.shift_across == 0 ? Upsampling::kRepeat
                                 : Upsampling::kSmoothAcross;
  return job.shift_across == 0 ? Upsampling::kSmoothDown
                               : Upsampling::kSmoothBoth;
}

template <Upsampling kUpsampling>
class ColorPainter {
 public:
  ISOFEED_PORTABLE ColorPainter(const Task& task, const Pass& pass)
      : ColorPainter(task, task.job(), pass.color) {}

  ISOFEED_PORTABLE Pixel operator()(int y, int x) const {
    y += top_;
    x += left_;
    const int luma = ReadOnly(luma_ + (y * luma_stride_ + x));
    if constexpr (kUpsampling == Upsampling::kGray) {
      return MakePixel(luma, luma, luma);
    } else {
      return YccToRgb(luma, Upsample(blue_, y, x), Upsample(red_, y, x));
    }
  }

 private:
  ISOFEED_PORTABLE ColorPainter(const Task& task, const Job& job,
                                const ColorPass& pass)
      : luma_(task.InWorkspace<uint8_t>(job.planes[0].samples)),
        blue_(task.InWorkspace<uint8_t>(job.planes[1].samples)),
        red_(task.InWorkspace<uint8_t>(job.planes[2].samples)),
        luma_stride_(8 * job.planes[0].width),
        chroma_stride_(8 * job.planes[1].width),
        shift_down_(job.shift_down),
        shift_across_(job.shift_across),
        top_(pass.top - pass.plane_top),
        left_(pass.left - pass.plane_left),
        last_row_(pass.chroma_height - 1 - (pass.plane_top >> shift_down_)),
        last_column_(pass.chroma_width - 1 -
                     (pass.plane_left >> shift_across_)) {}

  // The planes reach a sample beyond the crop, so a neighbour is missing only
  // at the image's edge. There the nearest sample stands in for it.
  ISOFEED_PORTABLE int Upsample(const uint8_t* plane, int y, int x) const {
    const auto at = [&](int row, int column) -> int {
      return ReadOnly(plane + (row * chroma_stride_ + column));
    };
    const int row = y >> shift_down_;
    const int column = x >> shift_across_;
    const int next_row = Clamp(row + (y & 1) * 2 - 1, 0, last_row_);
    const int next_column = Clamp(column + (x & 1) * 2 - 1, 0, last_column_);
    if constexpr (kUpsampling == Upsampling::kSmoothAcross) {
      return (3 * at(row, column) + at(row, next_column) + 1 + (x & 1)) >> 2;
    } else if constexpr (kUpsampling == Upsampling::kSmoothDown) {
      return (3 * at(row, column) + at(next_row, column) + 1 + (y & 1)) >> 2;
    } else if constexpr (kUpsampling == Upsampling::kSmoothBoth) {
      const int near = 3 * at(row, column) + at(next_row, column);
      const int far = 3 * at(row, next_column) + at(next_row, next_column);
      return (3 * near + far + 8 - (x & 1)) >> 4;
    } else {
      return at(row, column);
    }
  }

  const uint8_t *luma_, *blue_, *red_;
  int luma_stride_, chroma_stride_;
  int shift_down_, shift_across_;
  // These four count from the start of the planes.
  int top_, left_;
  int last_row_, last_column_;
};

}  // namespace isofeed::internal::image::device

#endif  // ISOFEED_SRC_IMAGE_DEVICE_COLOR_PASS_H_
