#include "src/order/cursors.h"

namespace isofeed::internal {

absl::Span<const uint64_t> FindCursor(absl::Span<const uint64_t> cursors,
                                      uint64_t stage_id) {
  while (cursors.size() >= 2 && cursors[1] <= cursors.size() - 2) {
    if (cursors[0] == stage_id) return cursors.subspan(2, cursors[1]);
    cursors.remove_prefix(2 + cursors[1]);
  }
  return {};
}

}  // namespace isofeed::internal
