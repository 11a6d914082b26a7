#include "src/deliver/row_screen.h"

#include <algorithm>
#include <cstddef>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "src/base/status.h"

namespace isofeed::internal {

bool RowScreen::AnyMasked(absl::Span<const Piece> pieces) const {
  return std::any_of(pieces.begin(), pieces.end(), [&](const Piece& piece) {
    return masked_.contains({pipeline_.leaf_sources[piece.leaf], piece.record});
  });
}

absl::Status RowScreen::RecheckIfSuspect(absl::Span<const Piece> pieces) const {
  const auto suspect =
      pipeline_.suspects.find({pieces[0].leaf, pieces[0].record});
  if (suspect == pipeline_.suspects.end()) return absl::OkStatus();
  size_t count = 1;
  while (count < pieces.size() && pieces[count].leaf < suspect->second.end_leaf)
    ++count;
  return suspect->second.recheck(pieces.first(count));
}

absl::Status RowScreen::Check(absl::Span<const Piece> pieces) const {
  if (AnyMasked(pieces)) return LeftOutOnPurpose();
  for (; !pieces.empty(); pieces.remove_prefix(1))
    ISOFEED_RETURN_IF_ERROR(RecheckIfSuspect(pieces));
  return absl::OkStatus();
}

absl::Status RowScreen::CheckRow(absl::Span<const Piece> pieces,
                                 bool may_read) const {
  absl::Status status;
  while (!pieces.empty()) {
    const auto pack = pipeline_.packed_leaves.find(pieces[0].leaf);
    if (pack == pipeline_.packed_leaves.end()) {
      if (AnyMasked(pieces.first(1))) return LeftOutOnPurpose();
      if (may_read) status.Update(RecheckIfSuspect(pieces));
      pieces.remove_prefix(1);
      continue;
    }
    bool all_masked = true;
    while (!pieces.empty() && pieces[0].leaf < pack->second.end_leaf) {
      const auto document = pieces.subspan(0, pack->second.arity);
      all_masked = all_masked && AnyMasked(document);
      pieces.remove_prefix(document.size());
    }
    if (all_masked) return LeftOutOnPurpose();
  }
  return status;
}

}  // namespace isofeed::internal
