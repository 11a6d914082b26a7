#ifndef ISOFEED_SRC_IMAGE_PNG_DECODER_H_
#define ISOFEED_SRC_IMAGE_PNG_DECODER_H_

#include <string>

#include "src/image/decoder_types.h"

namespace isofeed::internal::image {

// Decode, for bytes that start as a PNG does. `choose` must limit the size.
absl::StatusOr<Pixels> DecodePng(Encoded bytes, const ImageOptions& options,
                                 ChooseBox choose, Buffer& buffer);

absl::StatusOr<ImageSize> SizeOfPng(Encoded bytes);

// Gives a whole PNG's palette indices or grey values as they are. A 16-bit
// value is a pixel of two channels, with its lower byte first.
absl::StatusOr<Pixels> DecodePngValues(
    Encoded bytes, absl::FunctionRef<absl::Status(ImageSize)> check_size,
    Buffer& buffer);

std::string PngDecoderVersion();

}  // namespace isofeed::internal::image

#endif  // ISOFEED_SRC_IMAGE_PNG_DECODER_H_
