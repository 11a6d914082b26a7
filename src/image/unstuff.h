#ifndef ISOFEED_SRC_IMAGE_UNSTUFF_H_
#define ISOFEED_SRC_IMAGE_UNSTUFF_H_

#include <cstddef>
#include <cstdint>

#include "absl/types/span.h"

namespace isofeed::internal::image {

struct Unstuffed {
  size_t read;
  size_t written;
};

// Copies a JPEG's Huffman data up to its first marker, or to the end. In that
// data FF 00 stands for FF, and any other FF starts a marker. `out` must have
// room for all of `in`, and what lies after the written bytes is undefined.
Unstuffed Unstuff(absl::Span<const uint8_t> in, uint8_t* out);

}  // namespace isofeed::internal::image

#endif  // ISOFEED_SRC_IMAGE_UNSTUFF_H_
