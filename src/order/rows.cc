#include "src/order/rows.h"

#include <algorithm>
#include <numeric>

namespace isofeed::internal {

void Rows::SpellOutEnds() {
  if (!ends_.empty()) return;
  ends_.resize(piece_count_);
  std::iota(ends_.begin(), ends_.end(), 1);
}

void Rows::Append(absl::Span<const Piece> pieces) {
  if (pieces.size() != 1 || !ends_.empty()) {
    SpellOutEnds();
    ends_.push_back(piece_count_ + pieces.size());
  }
  std::copy(pieces.begin(), pieces.end(), Extend(pieces.size()));
}

void Rows::AppendRange(const Rows& other, size_t begin, size_t end) {
  if (begin == end) return;
  if (other.one_piece_each()) {
    std::copy_n(&other.pieces_[begin], end - begin, AppendSingles(end - begin));
    return;
  }
  SpellOutEnds();
  const size_t first = begin == 0 ? 0 : other.ends_[begin - 1];
  for (size_t row = begin; row < end; ++row)
    ends_.push_back(piece_count_ + other.ends_[row] - first);
  const size_t count = other.ends_[end - 1] - first;
  std::copy_n(&other.pieces_[first], count, Extend(count));
}

Piece* Rows::AppendSized(absl::Span<const uint64_t> sizes) {
  SpellOutEnds();
  size_t count = 0;
  for (const uint64_t size : sizes)
    ends_.push_back(piece_count_ + (count += size));
  return Extend(count);
}

}  // namespace isofeed::internal
