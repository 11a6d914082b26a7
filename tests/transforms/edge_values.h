#ifndef ISOFEED_TESTS_TRANSFORMS_EDGE_VALUES_H_
#define ISOFEED_TESTS_TRANSFORMS_EDGE_VALUES_H_

#include <bit>
#include <cstdint>
#include <cstring>
#include <limits>
#include <vector>

#include "isofeed/pipeline/schema.h"
#include "isofeed/rng/rng.h"

namespace isofeed {

inline std::vector<DType> AllDTypes() {
  std::vector<DType> dtypes;
  for (int i = static_cast<int>(DType::kBool);
       i <= static_cast<int>(DType::kFloat64); ++i)
    dtypes.push_back(static_cast<DType>(i));
  return dtypes;
}

// A multiple of 1, 2, 3, 4 and 5, so that the values fill any test's channels.
inline constexpr size_t kEdgeValueCount = 60 * 4096;

// Every bit pattern of a type of one or two bytes. For a wider type, each power
// of two and each tie in rounding with its neighbours, and then random bits.
inline std::vector<uint8_t> EdgeValues(DType dtype) {
  std::vector<uint64_t> patterns;
  const auto add_near = [&](uint64_t bits) {
    patterns.insert(patterns.end(), {bits - 1, bits, bits + 1});
  };
  if (SizeOf(dtype) <= 2) {
    for (uint64_t bits = 0; bits < 65536; ++bits) patterns.push_back(bits);
  } else if (dtype == DType::kFloat32) {
    for (uint64_t top = 0; top < 512; ++top) {
      for (int bit = 0; bit <= 23; ++bit) {
        for (const uint64_t odd : {1, 3})
          add_near(top << 23 | ((odd << bit) & 0x7FFFFF));
        add_near(top << 23 | ((0x7FFFFFU << bit) & 0x7FFFFF));
      }
    }
  } else if (dtype == DType::kFloat64) {
    for (uint64_t top = 0; top < 4096; ++top) {
      for (const uint64_t fraction :
           {0UL, 1UL << 28, 3UL << 28, 0xFFFFFFUL << 28, 1UL << 41, 1UL << 44,
            1UL << 51})
        add_near(top << 52 | fraction);
    }
  } else {
    for (int high = 0; high < 64; ++high) {
      for (int low = 0; low <= high; ++low) {
        add_near(1UL << high | 1UL << low);
        add_near(-(1UL << high | 1UL << low));
      }
    }
  }
  Rng rng(1);
  while (patterns.size() < kEdgeValueCount) patterns.push_back(rng.Bits64());
  std::vector<uint8_t> bytes(kEdgeValueCount * SizeOf(dtype));
  for (size_t i = 0; i < kEdgeValueCount; ++i)
    std::memcpy(&bytes[i * SizeOf(dtype)], &patterns[i], SizeOf(dtype));
  return bytes;
}

}  // namespace isofeed

#endif  // ISOFEED_TESTS_TRANSFORMS_EDGE_VALUES_H_
