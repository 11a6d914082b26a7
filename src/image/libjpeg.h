#ifndef ISOFEED_SRC_IMAGE_LIBJPEG_H_
#define ISOFEED_SRC_IMAGE_LIBJPEG_H_

// libjpeg-turbo's headers, in the order that they need.

// clang-format off
#include <cstdio>

#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#ifndef LIBJPEG_TURBO_VERSION_NUMBER
#error "isofeed needs libjpeg-turbo, not plain libjpeg"
#endif

#endif  // ISOFEED_SRC_IMAGE_LIBJPEG_H_
