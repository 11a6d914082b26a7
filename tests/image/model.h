#ifndef ISOFEED_TESTS_IMAGE_MODEL_H_
#define ISOFEED_TESTS_IMAGE_MODEL_H_

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <vector>

#include "tests/image/picture.h"

namespace isofeed::image_testing {

// The resize as docs/images.md states it, with no thought for speed.

inline std::vector<int64_t> ModelWeights(int64_t n, int64_t m, int64_t i) {
  std::vector<int64_t> sums = {0};
  for (int64_t j = 0; j < n; ++j) {
    sums.push_back(
        sums.back() +
        std::max<int64_t>(0, 2 * std::max(n, m) -
                                 std::abs((2 * j + 1) * m - (2 * i + 1) * n)));
  }
  const auto rounded = [&](int64_t j) {
    return (16384 * sums[j] + sums[n] / 2) / sums[n];
  };
  std::vector<int64_t> weights(n);
  for (int64_t j = 0; j < n; ++j) weights[j] = rounded(j + 1) - rounded(j);
  return weights;
}

inline Picture ModelResizeHeight(const Picture& in, int height) {
  std::vector<int64_t> weights;
  return Paint(height, in.width, in.channels, [&](int y, int x, int c) {
    if (x == 0 && c == 0) weights = ModelWeights(in.height, height, y);
    int64_t sum = 8192;
    for (int j = 0; j < in.height; ++j) {
      if (weights[j] != 0) sum += weights[j] * in.at(j, x, c);
    }
    return sum / 16384;
  });
}

inline Picture Resized(const Picture& in, int height, int width) {
  return Transposed(
      ModelResizeHeight(Transposed(ModelResizeHeight(in, height)), width));
}

}  // namespace isofeed::image_testing

#endif  // ISOFEED_TESTS_IMAGE_MODEL_H_
