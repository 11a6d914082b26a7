#ifndef ISOFEED_SRC_IMAGE_COLOR_H_
#define ISOFEED_SRC_IMAGE_COLOR_H_

#include <array>
#include <cstddef>
#include <cstdint>

namespace isofeed::internal::image {

// BT.601 luma, rounded as libjpeg does. `out` may be `in`.
inline void RgbToGray(const uint8_t* in, size_t pixels, uint8_t* out) {
  for (size_t i = 0; i < pixels; ++i, in += 3)
    out[i] = (19595 * in[0] + 38470 * in[1] + 7471 * in[2] + 32768) >> 16;
}

using Palette = std::array<std::array<uint8_t, 3>, 256>;

inline void PaletteToRgb(const Palette& palette, const uint8_t* in,
                         size_t pixels, uint8_t* out) {
  for (size_t i = 0; i < pixels; ++i) {
    for (const uint8_t value : palette[in[i]]) *out++ = value;
  }
}

// From CMYK as Adobe stores it, where 255 is no ink. `out` may be `in`.
inline void CmykToRgb(const uint8_t* in, size_t pixels, uint8_t* out) {
  for (size_t i = 0; i < pixels; ++i, in += 4) {
    const int key = in[3];
    for (int c = 0; c < 3; ++c) *out++ = (in[c] * key + 127) / 255;
  }
}

}  // namespace isofeed::internal::image

#endif  // ISOFEED_SRC_IMAGE_COLOR_H_
