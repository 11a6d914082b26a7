#ifndef ISOFEED_SRC_IMAGE_DECODER_TYPES_H_
#define ISOFEED_SRC_IMAGE_DECODER_TYPES_H_

// What the decoders of all formats take and give.

#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "src/image/huffman_table.h"
#include "src/image/pixels.h"

namespace isofeed::internal::image {

using Encoded = absl::Span<const uint8_t>;

struct Header {
  ImageSize size;
  // EXIF's 1 to 8. It is 1 unless the options ask for it.
  int orientation = 1;
};

// What one thread's decoders reuse. No result depends on what it holds.
struct DecodeMemory {
  Buffer pixels;
  Buffer scan;
  std::vector<HuffmanTable> tables;
};

// Picks a non-empty box of the stored image, or refuses the image.
using ChooseBox = absl::FunctionRef<absl::StatusOr<Box>(const Header&)>;

}  // namespace isofeed::internal::image

#endif  // ISOFEED_SRC_IMAGE_DECODER_TYPES_H_
