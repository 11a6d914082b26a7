#ifndef ISOFEED_SRC_IMAGE_DEVICE_MOVE_PASS_H_
#define ISOFEED_SRC_IMAGE_DEVICE_MOVE_PASS_H_

#include "src/image/device/job.h"

namespace isofeed::internal::image::device {

// Crops, pads, mirrors and turns.
class MovePainter {
 public:
  ISOFEED_PORTABLE MovePainter(const Task& task, const Pass& pass)
      : in_(task, pass.in), move_(pass.move) {}

  ISOFEED_PORTABLE Pixel operator()(int y, int x) const {
    const int row = move_.top + move_.down * (move_.transposed ? x : y);
    const int column = move_.left + move_.across * (move_.transposed ? y : x);
    return row >= 0 && row < in_.height && column >= 0 && column < in_.width
               ? in_.At(row, column)
               : 0;
  }

 private:
  InputPicture in_;
  MovePass move_;
};

}  // namespace isofeed::internal::image::device

#endif  // ISOFEED_SRC_IMAGE_DEVICE_MOVE_PASS_H_
