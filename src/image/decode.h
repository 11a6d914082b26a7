#ifndef ISOFEED_SRC_IMAGE_DECODE_H_
#define ISOFEED_SRC_IMAGE_DECODE_H_

#include "absl/status/statusor.h"
#include "src/image/decoder_types.h"
#include "src/image/pixels.h"

namespace isofeed::internal::image {

// Whether a file of this size may be decoded at all.
absl::Status CheckSize(ImageSize size, const ImageOptions& options);

// Decodes the chosen box of an image file into `memory`, as RGB or grey. The
// pixels equal those of a whole decode. Bad data gives a Damaged() error.
absl::StatusOr<Pixels> Decode(Encoded bytes, const ImageOptions& options,
                              ChooseBox choose, DecodeMemory& memory);

}  // namespace isofeed::internal::image

#endif  // ISOFEED_SRC_IMAGE_DECODE_H_
