#ifndef ISOFEED_SRC_BASE_GROUP_H_
#define ISOFEED_SRC_BASE_GROUP_H_

#include <cstdint>

#include "absl/types/span.h"
#include "src/base/arena.h"

namespace isofeed::internal {

// The indices that share one key, in rising order.
struct Group {
  uint32_t key;
  absl::Span<const uint32_t> members;
};

// Groups the indices of `keys` by value, in rising order of key. Keys are below
// `key_count`, and the cost does not grow with it.
absl::Span<const Group> GroupByKey(absl::Span<const uint32_t> keys,
                                   size_t key_count, Arena& arena);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_BASE_GROUP_H_
