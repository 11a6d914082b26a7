#ifndef ISOFEED_SRC_IMAGE_ZIGZAG_H_
#define ISOFEED_SRC_IMAGE_ZIGZAG_H_

#include <array>
#include <cstdint>

namespace isofeed::internal::image {

// Where each coefficient, in the order of a JPEG file, stands in its block.
constexpr std::array<uint8_t, 64> ZigzagPlaces() {
  std::array<uint8_t, 64> places = {};
  int k = 0;
  for (int diagonal = 0; diagonal < 15; ++diagonal) {
    for (int i = 0; i <= diagonal; ++i) {
      const int row = diagonal % 2 == 1 ? i : diagonal - i;
      const int column = diagonal - row;
      if (row < 8 && column < 8) places[k++] = row * 8 + column;
    }
  }
  return places;
}

inline constexpr std::array<uint8_t, 64> kZigzag = ZigzagPlaces();

}  // namespace isofeed::internal::image

#endif  // ISOFEED_SRC_IMAGE_ZIGZAG_H_
