#include "src/image/png_encoder.h"

#include <png.h>

#include "src/base/status.h"

namespace isofeed::internal::image {

absl::StatusOr<std::string> EncodeRgbaAsPng(absl::Span<const uint8_t> pixels,
                                            uint32_t height, uint32_t width) {
  png_image png = {};
  png.version = PNG_IMAGE_VERSION;
  png.width = width;
  png.height = height;
  png.format = PNG_FORMAT_RGBA;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
  std::string file(size, '\0');
  if (png_image_write_to_memory(&png, file.data(), &size,
                                /*convert_to_8_bit=*/0, pixels.data(),
                                /*row_stride=*/0, /*colormap=*/nullptr) == 0)
    return Invalid("cannot make a PNG of ", width, " by ", height,
                   " pixels: ", png.message, "; show fewer rows");
  file.resize(size);
  return file;
}

}  // namespace isofeed::internal::image
