#ifndef ISOFEED_SRC_IMAGE_EXIF_H_
#define ISOFEED_SRC_IMAGE_EXIF_H_

#include <cstdint>

#include "absl/types/span.h"

namespace isofeed::internal::image {

// The orientation, 1 to 8, in EXIF data that starts with its TIFF header.
// Missing or damaged metadata gives 1, since the pixels are still good.
int ExifOrientation(absl::Span<const uint8_t> tiff);

}  // namespace isofeed::internal::image

#endif  // ISOFEED_SRC_IMAGE_EXIF_H_
