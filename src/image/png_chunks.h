#ifndef ISOFEED_SRC_IMAGE_PNG_CHUNKS_H_
#define ISOFEED_SRC_IMAGE_PNG_CHUNKS_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "src/image/decoder_types.h"

namespace isofeed::internal::image {

// What a walk over a PNG's chunks tells, without decoding any pixel.
struct PngChunks {
  uint64_t compressed_bytes = 0;
  // If there is no IEND chunk, only decoding can tell whether rows are missing.
  bool has_end_mark = false;
  // EXIF's 1 to 8. It is 1 unless it was asked for.
  int orientation = 1;
};

// Checks the checksum of each chunk that can change the pixels: the critical
// ones, and those that can hold an orientation if that is asked for. Decoding
// stops at the crop's last row, before libpng would have checked its data.
// `bytes` starts with a PNG's signature.
absl::StatusOr<PngChunks> CheckPngChunks(Encoded bytes, bool with_orientation);

}  // namespace isofeed::internal::image

#endif  // ISOFEED_SRC_IMAGE_PNG_CHUNKS_H_
