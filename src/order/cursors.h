#ifndef ISOFEED_SRC_ORDER_CURSORS_H_
#define ISOFEED_SRC_ORDER_CURSORS_H_

#include <cstdint>
#include <vector>

#include "absl/types/span.h"

namespace isofeed::internal {

// Where the scanned stages stand. Each stage has one entry: its id, a count of
// words, and then that many words, which only the stage understands. Cursors
// affect only speed: without them a scan starts over, and gives the same rows.
using Cursors = std::vector<uint64_t>;

// The words of a stage's entry, or an empty span if it has none.
absl::Span<const uint64_t> FindCursor(absl::Span<const uint64_t> cursors,
                                      uint64_t stage_id);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_ORDER_CURSORS_H_
