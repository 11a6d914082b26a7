#ifndef ISOFEED_SRC_TRANSFORMS_CONVERT_ROW_H_
#define ISOFEED_SRC_TRANSFORMS_CONVERT_ROW_H_

#include <cstddef>
#include <cstdint>

#include "src/transforms/convert_value.h"

namespace isofeed::internal {

// Converts `count` values. `out` is aligned, and `in` need not be.
using ConvertRow = void (*)(const ConvertPlan& plan, const std::byte* in,
                            std::byte* out, uint32_t count);

// The definition, for any plan.
ConvertRow ScalarConverter(const ConvertPlan& plan);

// Vector code for the common plans, or null.
ConvertRow VectorConverter(const ConvertPlan& plan);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_TRANSFORMS_CONVERT_ROW_H_
