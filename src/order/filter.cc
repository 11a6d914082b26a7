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
  IndexedFilterNode(NodePtr source, const RecordTable& verdicts)
      : Node(std::move(source)) {
    Number();
    Workspace workspace;
    const uint64_t size = input().Count(workspace, {}, kEndless);
    for (uint64_t begin = 0; begin < size; begin += kFilterBlock) {
      workspace.rows.Clear();
      ResolveRange(input(), workspace, {}, begin,
                   std::min(size, begin + kFilterBlock), workspace.positions,
                   workspace.rows);
      for (size_t i = 0; i < workspace.rows.size(); ++i) {
        if (verdicts[workspace.rows[i][0]] != 0) kept_.push_back(begin + i);
      }
    }
    kept_.shrink_to_fit();
    traits_.size = kept_.size();
  }

  void Resolve(Workspace& workspace, const Visit& visit,
               absl::Span<uint64_t> positions, Rows& out) const override {
    for (uint64_t& position : positions) position = kept_[position];
    input().Resolve(workspace, visit, positions, out);
  }

  bool Invert(Workspace& workspace, const Visit& visit, Target target,
              uint64_t limit, std::vector<uint64_t>& out) const override {
    std::vector<uint64_t> found;
    if (!input().Invert(workspace, visit, target, kEndless, found))
      return false;
    for (const uint64_t position : found) {
      const uint64_t index =
          std::lower_bound(kept_.begin(), kept_.end(), position) -
          kept_.begin();
      if (index < std::min<uint64_t>(limit, kept_.size()) &&
          kept_[index] == position)
        out.push_back(index);
    }
    return true;
  }

 private:
  std::vector<uint64_t> kept_;
};

class ScannedFilterNode final : public ScanNode {
 public:
  ScannedFilterNode(NodePtr source, TablePtr verdicts, uint64_t stage_id)
      : ScanNode(std::move(source), "filter", stage_id, kFilterBlock),
        verdicts_(std::move(verdicts)) {}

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

NodePtr MakeFilter(NodePtr input, TablePtr verdicts, uint64_t stage_id) {
  if (input->traits().stable)
    return std::make_unique<IndexedFilterNode>(std::move(input), *verdicts);
  return std::make_unique<ScannedFilterNode>(std::move(input),
                                             std::move(verdicts), stage_id);
}

}  // namespace isofeed::internal
