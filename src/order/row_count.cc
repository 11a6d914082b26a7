#include "src/order/row_count.h"

#include "src/base/status.h"

namespace isofeed::internal {

absl::Status CheckRowCount(__uint128_t count) {
  if (count <= kMaxRows) return absl::OkStatus();
  return Invalid(
      "a count of about ", static_cast<double>(count),
      " rows overflows the limit of 2^62; lower it, or repeat without a count");
}

}  // namespace isofeed::internal
