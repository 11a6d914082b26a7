#ifndef ISOFEED_SRC_IMAGE_PNG_ENCODER_H_
#define ISOFEED_SRC_IMAGE_PNG_ENCODER_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/types/span.h"

namespace isofeed::internal::image {

// The bytes of a PNG file of uint8[height, width, 4] pixels.
absl::StatusOr<std::string> EncodeRgbaAsPng(absl::Span<const uint8_t> pixels,
                                            uint32_t height, uint32_t width);

}  // namespace isofeed::internal::image

#endif  // ISOFEED_SRC_IMAGE_PNG_ENCODER_H_
