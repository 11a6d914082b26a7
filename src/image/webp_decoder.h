#ifndef ISOFEED_SRC_IMAGE_WEBP_DECODER_H_
#define ISOFEED_SRC_IMAGE_WEBP_DECODER_H_

#include "src/image/decoder_types.h"

namespace isofeed::internal::image {

// Decode, for bytes that start as a WebP does, and always to RGB. An animation
// gives its first frame. `choose` must limit the size.
absl::StatusOr<Pixels> DecodeWebp(Encoded bytes, const ImageOptions& options,
                                  ChooseBox choose, Buffer& buffer);

}  // namespace isofeed::internal::image

#endif  // ISOFEED_SRC_IMAGE_WEBP_DECODER_H_
