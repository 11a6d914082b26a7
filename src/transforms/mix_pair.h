#ifndef ISOFEED_SRC_TRANSFORMS_MIX_PAIR_H_
#define ISOFEED_SRC_TRANSFORMS_MIX_PAIR_H_

// The arithmetic of MixUp and CutMix. The CPU and the GPU both compile it.

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "src/transforms/convert_value.h"

namespace isofeed::internal {

// What was drawn for one pair of rows. All zeros leave the rows as they are.
struct PairDraw {
  // How much each row takes of the other.
  float share;
  // The box that CutMix swaps. It is empty for MixUp.
  uint32_t top, left, height, width;
};

// A feature that is mixed, as it is delivered.
struct MixedFeature {
  size_t index;
  // uint8, or a float of 16 or 32 bits.
  DType dtype;
  // A row has planes * height * width * channels values, in this order.
  uint32_t planes, height, width, channels;
  // A label is blended even where the images are cut.
  bool is_label;

  ISOFEED_HOST_DEVICE uint32_t values() const {
    return planes * height * width * channels;
  }
};

// One of several threads that share a pair, in groups that read side by side.
struct MixingThread {
  uint32_t group = 0, groups = 1, lane = 0, lanes = 1;
};

template <typename T>
ISOFEED_HOST_DEVICE inline void MixValues(const MixedFeature feature,
                                          const PairDraw draw,
                                          T* __restrict first,
                                          T* __restrict second,
                                          const MixingThread thread) {
  if (draw.height == 0 || feature.is_label) {
    const float own = 1 - draw.share;
    const auto blend = [&](T kept, T taken) {
      const float value =
          CastValue<float>(kept) * own + CastValue<float>(taken) * draw.share;
      return CastValue<T>(std::is_integral_v<T> ? value + 0.5F : value);
    };
    const size_t count = feature.values();
    for (size_t i = thread.group * thread.lanes + thread.lane; i < count;
         i += thread.groups * thread.lanes) {
      const T a = first[i];
      const T b = second[i];
      first[i] = blend(a, b);
      second[i] = blend(b, a);
    }
    return;
  }
  for (uint32_t line = thread.group; line < feature.planes * draw.height;
       line += thread.groups) {
    const size_t y =
        line / draw.height * feature.height + draw.top + line % draw.height;
    const size_t begin = (y * feature.width + draw.left) * feature.channels;
    const size_t end = begin + size_t{draw.width} * feature.channels;
    for (size_t i = begin + thread.lane; i < end; i += thread.lanes) {
      const T a = first[i];
      first[i] = second[i];
      second[i] = a;
    }
  }
}

// Does one thread's share of mixing one feature of two rows, in place.
ISOFEED_HOST_DEVICE inline void MixPair(const MixedFeature& feature,
                                        const PairDraw& draw, std::byte* first,
                                        std::byte* second,
                                        const MixingThread& thread) {
  if (draw.share == 0) return;
  const auto mix = [&](auto value) {
    using T = decltype(value);
    MixValues(feature, draw, reinterpret_cast<T*>(first),
              reinterpret_cast<T*>(second), thread);
  };
  if (feature.dtype == DType::kUint8) mix(uint8_t{});
  if (feature.dtype == DType::kFloat16) mix(Float16{});
  if (feature.dtype == DType::kBfloat16) mix(Bfloat16{});
  if (feature.dtype == DType::kFloat32) mix(float{});
}

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_TRANSFORMS_MIX_PAIR_H_
