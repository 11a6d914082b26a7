#include <algorithm>
#include <utility>
#include <vector>

#include "src/order/scan.h"
#include "src/order/scanned.h"

namespace isofeed::internal {

namespace {

constexpr uint64_t kFilterBlock = 1024;

class IndexedFilterNode final : public Node {
 public:
  IndexedFilterNode(NodePtr source, std::shared_ptr<const KeptPositions> kept)
      : Node(std::move(source)), kept_(std::move(kept)) {
    traits_.size = kept_->count();
  }

  void Resolve(Workspace& workspace, const Visit& visit,
               absl::Span<uint64_t> positions, Rows& out) const override {
    kept_->Select(positions);
    input().Resolve(workspace, visit, positions, out);
  }

  bool Invert(Workspace& workspace, const Visit& visit, Target target,
              uint64_t limit, std::vector<uint64_t>& out) const override {
    std::vector<uint64_t> found;
    if (!input().Invert(workspace, visit, target, kEndless, found))
      return false;
    for (const uint64_t position : found) {
      const std::optional<uint64_t> rank = kept_->RankOf(position);
      if (rank.has_value() && *rank < limit) out.push_back(*rank);
    }
    return true;
  }

 private:
  std::shared_ptr<const KeptPositions> kept_;
};

class ScannedFilterNode final : public ScanNode {
 public:
  ScannedFilterNode(NodePtr source, TablePtr verdicts, uint64_t stage_id)
      : ScanNode(std::move(source), "filter", stage_id, kFilterBlock),
        verdicts_(std::move(verdicts)) {
    blocks_are_free_ = true;
  }

  const RecordTable* verdicts() const override { return verdicts_.get(); }

 private:
  void Scan(Scratch& scratch, bool /*last*/, std::vector<Piece>& /*pending*/,
            Rows& out) const override {
    const Rows& in = scratch.in;
    verdicts_->Gather(in, scratch.values);
    if (!in.one_piece_each()) {
      for (size_t i = 0; i < in.size(); ++i) {
        if (scratch.values[i] != 0) out.Append(in[i]);
      }
      return;
    }
    // Verdicts are as good as random, so this must not branch on them.
    const auto pieces = scratch.in.mutable_pieces();
    size_t kept = 0;
    for (size_t i = 0; i < pieces.size(); ++i) {
      pieces[kept] = pieces[i];
      kept += scratch.values[i] != 0 ? 1 : 0;
    }
    out.AppendRange(in, 0, kept);
  }

  TablePtr verdicts_;
};

}  // namespace

NodePtr MakeIndexedFilter(NodePtr input,
                          std::shared_ptr<const KeptPositions> kept) {
  return std::make_unique<IndexedFilterNode>(std::move(input), std::move(kept));
}

NodePtr MakeScannedFilter(NodePtr input, TablePtr verdicts, uint64_t stage_id) {
  return std::make_unique<ScannedFilterNode>(std::move(input),
                                             std::move(verdicts), stage_id);
}

}  // namespace isofeed::internal
