#include "src/compile/source_counts.h"

namespace isofeed::internal {

namespace {

// Tables know a row by its first piece.
SourceTally CountOfPiece(const CompiledPipeline& pipeline, const Piece& piece,
                         bool leads_row) {
  if (piece.length != 0) return {piece.offset == 0 ? 1U : 0U, piece.length};
  const RecordTable* lengths = pipeline.token_counts[piece.leaf].get();
  return {1, leads_row && lengths != nullptr ? (*lengths)[piece] : 0};
}

}  // namespace

void CountLeaves(const CompiledPipeline& pipeline, const Rows& rows,
                 std::vector<LeafCount>& out) {
  out.clear();
  if (rows.size() == 0) return;
  const size_t leaves = pipeline.leaf_sources.size();
  if (const RecordTable* lengths = pipeline.token_counts[0].get();
      leaves == 1 && rows.one_piece_each() && rows[0][0].length == 0 &&
      (lengths == nullptr || lengths->leaves()[0].values == nullptr)) {
    const SourceTally each = CountOfPiece(pipeline, rows[0][0], true);
    out.push_back({0, {rows.size(), rows.size() * each.tokens}});
    return;
  }
  // With more leaves than pieces, an entry for each piece is the shorter list.
  const bool by_leaf = leaves <= rows.pieces().size();
  for (uint32_t leaf = 0; by_leaf && leaf < leaves; ++leaf)
    out.push_back({leaf, {}});
  for (size_t row = 0; row < rows.size(); ++row) {
    const auto pieces = rows[row];
    for (const Piece& piece : pieces) {
      const SourceTally given =
          CountOfPiece(pipeline, piece, &piece == pieces.data());
      if (by_leaf) {
        out[piece.leaf].given += given;
      } else {
        out.push_back({piece.leaf, given});
      }
    }
  }
}

void SourceTotals::Add(absl::Span<const LeafCount> counts) {
  for (const auto& [leaf, given] : counts) {
    if (leaf >= leaves_.size()) leaves_.resize(leaf + 1);
    leaves_[leaf] += given;
  }
}

std::map<std::string, SourceTally> SourceTotals::ByName(
    const CompiledPipeline& pipeline) const {
  std::map<std::string, SourceTally> totals;
  for (uint32_t leaf = 0; leaf < pipeline.leaf_sources.size(); ++leaf) {
    if (!pipeline.counter_leaves.contains(leaf))
      totals[pipeline.SourceOfLeaf(leaf).name] +=
          leaf < leaves_.size() ? leaves_[leaf] : SourceTally();
  }
  return totals;
}

}  // namespace isofeed::internal
