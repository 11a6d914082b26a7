#ifndef ISOFEED_TESTS_IMAGE_PICTURE_H_
#define ISOFEED_TESTS_IMAGE_PICTURE_H_

#include <zlib.h>

#include <cstddef>
#include <cstdint>
#include <ostream>
#include <string>

#include "isofeed/rng/rng.h"

namespace isofeed::image_testing {

// Packed pixels that a test owns.
struct Picture {
  int height = 0;
  int width = 0;
  int channels = 0;
  std::string bytes = {};

  int at(int y, int x, int c) const {
    return static_cast<uint8_t>(bytes[(y * width + x) * channels + c]);
  }
  bool operator==(const Picture&) const = default;
};

inline uint32_t Crc(const std::string& bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

inline void PrintTo(const Picture& picture, std::ostream* out) {
  *out << picture.height << "x" << picture.width << "x" << picture.channels
       << " with CRC " << Crc(picture.bytes);
}

// Calls value(y, x, c) for each byte, in order.
template <typename Value>
Picture Paint(int height, int width, int channels, Value value) {
  Picture picture = {height, width, channels};
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      for (int c = 0; c < channels; ++c)
        picture.bytes.push_back(static_cast<char>(value(y, x, c)));
    }
  }
  return picture;
}

inline Picture Noise(int height, int width, int channels) {
  Rng rng(height, width);
  return Paint(height, width, channels,
               [&](int, int, int) { return rng.Bits32() >> 24; });
}

// Zero outside the picture.
inline Picture Cropped(const Picture& in, int top, int left, int height,
                       int width) {
  return Paint(height, width, in.channels, [&](int y, int x, int c) {
    y += top;
    x += left;
    return y >= 0 && y < in.height && x >= 0 && x < in.width ? in.at(y, x, c)
                                                             : 0;
  });
}

inline Picture Mirrored(const Picture& in) {
  return Paint(in.height, in.width, in.channels, [&](int y, int x, int c) {
    return in.at(y, in.width - 1 - x, c);
  });
}

inline Picture Transposed(const Picture& in) {
  return Paint(in.width, in.height, in.channels,
               [&](int y, int x, int c) { return in.at(x, y, c); });
}

}  // namespace isofeed::image_testing

#endif  // ISOFEED_TESTS_IMAGE_PICTURE_H_
