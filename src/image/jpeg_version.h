#ifndef ISOFEED_SRC_IMAGE_JPEG_VERSION_H_
#define ISOFEED_SRC_IMAGE_JPEG_VERSION_H_

#include <string>

namespace isofeed::internal::image {

// Such as "libjpeg-turbo 2.1.5", for the library that this process has loaded.
std::string JpegDecoderVersion();

}  // namespace isofeed::internal::image

#endif  // ISOFEED_SRC_IMAGE_JPEG_VERSION_H_
