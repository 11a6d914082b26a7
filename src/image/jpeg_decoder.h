#ifndef ISOFEED_SRC_IMAGE_JPEG_DECODER_H_
#define ISOFEED_SRC_IMAGE_JPEG_DECODER_H_

#include <string>

#include "src/image/decode.h"

namespace isofeed::internal::image {

// Each scan of a progressive JPEG walks the whole image. Encoders write about
// ten.
inline constexpr int kMaxJpegScans = 100;

// Decode, for bytes that start as a JPEG does. `choose` must limit the size.
absl::StatusOr<Pixels> DecodeJpeg(Encoded bytes, const ImageOptions& options,
                                  ChooseBox choose, Buffer& buffer);

std::string JpegDecoderVersion();

}  // namespace isofeed::internal::image

#endif  // ISOFEED_SRC_IMAGE_JPEG_DECODER_H_
