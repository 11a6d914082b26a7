#ifndef ISOFEED_SRC_IMAGE_DEVICE_PIXEL_H_
#define ISOFEED_SRC_IMAGE_DEVICE_PIXEL_H_

#include <cstdint>

#include "src/image/device/portable.h"

namespace isofeed::internal::image::device {

// Red in the lowest byte, then green and blue. Grey has the same in all three.
using Pixel = uint32_t;

// Requires values from 0 to 255.
ISOFEED_PORTABLE Pixel MakePixel(uint32_t red, uint32_t green, uint32_t blue) {
  return red + (green << 8) + (blue << 16);
}

ISOFEED_PORTABLE uint32_t ChannelOf(Pixel pixel, int channel) {
#ifdef __CUDA_ARCH__
  return __byte_perm(pixel, 0, 0x4440 + channel);
#else
  return pixel >> 8 * channel & 255;
#endif
}

}  // namespace isofeed::internal::image::device

#endif  // ISOFEED_SRC_IMAGE_DEVICE_PIXEL_H_
