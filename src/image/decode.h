#ifndef ISOFEED_SRC_IMAGE_DECODE_H_
#define ISOFEED_SRC_IMAGE_DECODE_H_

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

// Decodes the chosen box of a JPEG or PNG into `memory`, as RGB or grey. The
// pixels equal those of a whole decode. Bad data gives a Damaged() error.
absl::StatusOr<Pixels> Decode(Encoded bytes, const ImageOptions& options,
                              ChooseBox choose, DecodeMemory& memory);

}  // namespace isofeed::internal::image

#endif  // ISOFEED_SRC_IMAGE_DECODE_H_
