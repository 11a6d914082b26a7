#ifndef ISOFEED_SRC_IMAGE_ORIENTATION_H_
#define ISOFEED_SRC_IMAGE_ORIENTATION_H_

#include "absl/strings/string_view.h"

namespace isofeed::internal::image {

// What comes before EXIF data in a JPEG, and in some PNGs.
inline constexpr absl::string_view kExifPrefix("Exif\0\0", 6);

// The orientation, 1 to 8, that Pillow finds in an image's metadata: that of
// `exif` if it has the tag, and else tiff:Orientation in `xmp`. Missing or
// damaged metadata gives 1, since the pixels are still good.
int OrientationOf(absl::string_view exif, absl::string_view xmp);

}  // namespace isofeed::internal::image

#endif  // ISOFEED_SRC_IMAGE_ORIENTATION_H_
