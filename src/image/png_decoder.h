#ifndef ISOFEED_SRC_IMAGE_PNG_DECODER_H_
#define ISOFEED_SRC_IMAGE_PNG_DECODER_H_

#include <string>

#include "src/image/decoder_types.h"

namespace isofeed::internal::image {

// Decode, for bytes that start as a PNG does. `choose` must limit the size.
absl::StatusOr<Pixels> DecodePng(Encoded bytes, const ImageOptions& options,
                                 ChooseBox choose, Buffer& buffer);

std::string PngDecoderVersion();

}  // namespace isofeed::internal::image

#endif  // ISOFEED_SRC_IMAGE_PNG_DECODER_H_
