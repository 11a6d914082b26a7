#ifndef ISOFEED_SRC_IMAGE_RESIZE_H_
#define ISOFEED_SRC_IMAGE_RESIZE_H_

#include <cstdint>
#include <vector>

#include "src/image/kernels.h"
#include "src/image/pixels.h"

namespace isofeed::internal::image {

// The input pixels that `part` of a resized image depends on.
Box ResizeFootprint(ImageSize from, ImageSize to, Interpolation kind,
                    const Box& part);

// Resizing in integers. The arithmetic is a permanent
// format, which docs/images.md defines. Not thread-safe.
class Resizer {
 public:
  // Writes `part` of the resized image, packed. `in` is its footprint.
  // Mirroring the part on the way costs nothing.
  void Run(const Pixels& in, ImageSize from, ImageSize to, Interpolation kind,
           const Box& part, bool mirrored, uint8_t* out);

 private:
  // The filter of one axis.
  struct Filter {
    void Build(const AxisFilter& filter, int first_output, int outputs);

    std::vector<Taps> taps;
    std::vector<int16_t> weights;
  };

  Filter vertical_;
  Filter horizontal_;
  Buffer rows_;
  Buffer columns_;
};

}  // namespace isofeed::internal::image

#endif  // ISOFEED_SRC_IMAGE_RESIZE_H_
