#ifndef ISOFEED_SRC_TRANSFORMS_CONVERT_ROW_H_
#define ISOFEED_SRC_TRANSFORMS_CONVERT_ROW_H_

#include <cstddef>
#include <cstdint>

#include "src/transforms/convert_value.h"

namespace isofeed::internal {

// Converts `count` values. `out` is aligned, and `in` need not be. It may fetch
// as many bytes from `later` into the cache meanwhile, but never reads them.
using ConvertRow = void (*)(const ConvertPlan& plan, const std::byte* in,
                            std::byte* out, uint32_t count,
                            const std::byte* later);

// The definition, for any plan.
ConvertRow ScalarConverter(const ConvertPlan& plan);

// Vector code for the common plans, or null.
ConvertRow VectorConverter(const ConvertPlan& plan);

// One value, as a cast gives it. The first's bytes are the result's lowest.
uint64_t FromDouble(DType dtype, double value);
double ToDouble(DType dtype, const void* value);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_TRANSFORMS_CONVERT_ROW_H_
