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

// A shortcut for a few leaves whose records are whole, and within each leaf
// equally long. It returns false, and does nothing, for any others.
bool CountEvenRecords(const CompiledPipeline& pipeline,
                      absl::Span<const Piece> pieces,
                      std::vector<LeafCount>& out) {
  // Each leaf is counted in 16 bits of one word.
  constexpr size_t kMostLeaves = 4;
  const size_t leaves = pipeline.leaf_sources.size();
  if (leaves > kMostLeaves || (leaves > 1 && pieces.size() > UINT16_MAX))
    return false;
  for (uint32_t leaf = 0; leaf < leaves; ++leaf) {
    const RecordTable* lengths = pipeline.token_counts[leaf].get();
    if (lengths != nullptr &&
        lengths->leaves()[leaf - lengths->first_leaf()].values != nullptr)
      return false;
  }
  uint64_t counts = 0;
  uint32_t any_length = pieces[0].length;
  for (size_t i = 0; leaves > 1 && i < pieces.size(); ++i) {
    counts += uint64_t{1} << 16 * pieces[i].leaf;
    any_length |= pieces[i].length;
  }
  if (any_length != 0) return false;
  for (uint32_t leaf = 0; leaf < leaves; ++leaf) {
    const uint64_t count =
        leaves == 1 ? pieces.size() : counts >> 16 * leaf & UINT16_MAX;
    const Piece any = {
        .record = 0, .pass = 0, .offset = 0, .length = 0, .leaf = leaf};
    out.push_back(
        {leaf, {count, count * CountOfPiece(pipeline, any, true).tokens}});
  }
  return true;
}

}  // namespace

void CountLeaves(const CompiledPipeline& pipeline, const Rows& rows,
                 std::vector<LeafCount>& out) {
  out.clear();
  if (rows.size() == 0) return;
  const size_t leaves = pipeline.leaf_sources.size();
  if (rows.one_piece_each() && CountEvenRecords(pipeline, rows.pieces(), out))
    return;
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
