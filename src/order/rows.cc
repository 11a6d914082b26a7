#include "src/order/rows.h"

#include <algorithm>
#include <numeric>

namespace isofeed::internal {

void Rows::Append(absl::Span<const Piece> pieces) {
  if (pieces.size() != 1 || !ends_.empty()) {
    if (ends_.empty()) {
      ends_.resize(piece_count_);
      std::iota(ends_.begin(), ends_.end(), 1);
    }
    ends_.push_back(piece_count_ + pieces.size());
  }
  std::copy(pieces.begin(), pieces.end(), Extend(pieces.size()));
}

}  // namespace isofeed::internal
