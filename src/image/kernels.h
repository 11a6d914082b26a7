#ifndef ISOFEED_SRC_IMAGE_KERNELS_H_
#define ISOFEED_SRC_IMAGE_KERNELS_H_

#include <cstddef>
#include <cstdint>

#include "absl/types/span.h"
#include "src/image/axis_filter.h"
#include "src/image/pixels.h"

namespace isofeed::internal::image {

// The inner loops. Each writes packed rows, touches no byte outside its
// arguments, and gives the same result on every vector target.

// The consecutive input rows that make one output row.
struct Taps {
  int first;
  int count;
  // Followed by a zero if `count` is odd.
  const int16_t* weights;
};

// Writes one rounded, weighted sum of rows for each of `outputs`. Unless it
// `clamps`, no weight may be negative.
void BlendRows(const Pixels& in, absl::Span<const Taps> outputs, bool clamps,
               uint8_t* out);

// Transposes a packed matrix of bytes.
void TransposeBytes(const uint8_t* in, size_t rows, size_t columns,
                    uint8_t* out);

// Reverses the order of the pixels in each row.
void MirrorRows(const Pixels& in, uint8_t* out);

}  // namespace isofeed::internal::image

#endif  // ISOFEED_SRC_IMAGE_KERNELS_H_
