#ifndef ISOFEED_SRC_TRANSFORMS_CONVERT_ROW_H_
#define ISOFEED_SRC_TRANSFORMS_CONVERT_ROW_H_

#include <cstddef>
#include <cstdint>

#include "absl/types/span.h"
#include "src/transforms/convert_value.h"

namespace isofeed::internal {

// `out` is aligned, and `in` need not be.
struct RowToConvert {
  const std::byte* in;
  std::byte* out;
  uint32_t count;
};

using ConvertRows = void (*)(const ConvertPlan& plan,
                             absl::Span<const RowToConvert> rows);

// The definition, for any plan.
ConvertRows ScalarConverter(const ConvertPlan& plan);

// Vector code for the common plans, or null.
ConvertRows VectorConverter(const ConvertPlan& plan);

// Casts one value to `dtype`, into the result's lowest bytes, and back.
uint64_t FromDouble(DType dtype, double value);
double ToDouble(DType dtype, const void* value);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_TRANSFORMS_CONVERT_ROW_H_
