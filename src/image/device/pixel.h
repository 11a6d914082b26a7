#ifndef ISOFEED_SRC_IMAGE_DEVICE_PIXEL_H_
#define ISOFEED_SRC_IMAGE_DEVICE_PIXEL_H_

#include <cstdint>

#include "src/image/device/job.h"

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

// The picture that a pass reads.
struct InputPicture {
  ISOFEED_PORTABLE InputPicture(const Task& task, const Canvas& canvas)
      : pixels(task.InWorkspace<Pixel>(canvas.pixels)),
        height(canvas.height),
        width(canvas.width) {}

  ISOFEED_PORTABLE Pixel At(int y, int x) const {
    return ReadOnly(pixels + (y * width + x));
  }

  const Pixel* pixels;
  int height, width;
};

}  // namespace isofeed::internal::image::device

#endif  // ISOFEED_SRC_IMAGE_DEVICE_PIXEL_H_
