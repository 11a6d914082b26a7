#ifndef ISOFEED_SRC_ORDER_CURSORS_H_
#define ISOFEED_SRC_ORDER_CURSORS_H_

#include <cstdint>
#include <vector>

#include "absl/types/span.h"

namespace isofeed::internal {

// Where scanned stages stand, as a list of (stage id, length, words...). These
// are hints: without them a scan starts over, and gives the same rows.
using Cursors = std::vector<uint64_t>;

// The words of one stage, or nothing.
absl::Span<const uint64_t> FindCursor(absl::Span<const uint64_t> cursors,
                                      uint64_t stage_id);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_ORDER_CURSORS_H_
