#ifndef ISOFEED_SRC_ORDER_ROW_COUNT_H_
#define ISOFEED_SRC_ORDER_ROW_COUNT_H_

#include <cstdint>

#include "absl/status/status.h"
#include "isofeed/pipeline/schema.h"
#include "isofeed/rng/permutation.h"

namespace isofeed::internal {

// The most rows that a finite stage may have.
inline constexpr uint64_t kMaxRows = Permutation::kMaxSize;

// The two saturating functions give kEndless where the result would overflow.
inline uint64_t SaturatingAdd(uint64_t a, uint64_t b) {
  return a + b < a ? kEndless : a + b;
}
inline uint64_t SaturatingMultiply(uint64_t a, uint64_t b) {
  uint64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? kEndless : product;
}
inline uint64_t DivideRoundingUp(uint64_t a, uint64_t b) {
  return a / b + (a % b != 0 ? 1 : 0);
}

// Fails, with a message that names `count`, if it is above kMaxRows.
absl::Status CheckRowCount(__uint128_t count);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_ORDER_ROW_COUNT_H_
