#include <algorithm>
#include <utility>
#include <vector>

#include "src/base/status.h"
#include "src/order/indexed.h"

namespace isofeed::internal {

namespace {

class RepeatEachNode final : public Node {
 public:
  RepeatEachNode(NodePtr source, uint64_t count, uint64_t window)
      : Node(std::move(source)), count_(count), window_(window) {
    if (input().traits().size)
      traits_.size = SaturatingMultiply(count, *input().traits().size);
    traits_.stable = false;
  }

  void Resolve(Workspace& workspace, const Visit& visit,
               absl::Span<uint64_t> positions, Rows& out) const override {
    auto& [copies, distinct, asked, rows, pieces] =
        workspace.StateOf<Scratch>(*this);
    const uint64_t known = input().Count(
        workspace, visit, ReachOf(*std::ranges::max_element(positions) + 1));
    if (!workspace.error.ok()) return FillAfterError(positions.size(), out);
    copies.clear();
    for (uint64_t& position : positions) {
      const uint64_t start = position / (window_ * count_) * window_;
      const uint64_t length = std::min(window_, known - start);
      const uint64_t within = position - start * count_;
      copies.push_back(within / length);
      position = start + within % length;
    }
    // A scanned input needs positions that rise.
    distinct.assign(positions.begin(), positions.end());
    std::ranges::sort(distinct);
    distinct.erase(std::unique(distinct.begin(), distinct.end()),
                   distinct.end());
    asked = distinct;
    rows.Clear();
    input().Resolve(workspace, visit, absl::MakeSpan(asked), rows);
    for (size_t i = 0; i < positions.size(); ++i) {
      const auto row = rows[std::ranges::lower_bound(distinct, positions[i]) -
                            distinct.begin()];
      pieces.assign(row.begin(), row.end());
      for (Piece& piece : pieces) piece.pass = piece.pass * count_ + copies[i];
      out.Append(pieces);
    }
  }

  std::vector<uint64_t> InputReach(Workspace& /*workspace*/,
                                   const Visit& /*visit*/,
                                   uint64_t count) const override {
    return {count == kEndless ? kEndless : ReachOf(count)};
  }

 private:
  struct Scratch {
    std::vector<uint64_t> copies, distinct, asked;
    Rows rows;
    std::vector<Piece> pieces;
  };

  // The input rows in the windows that the first `rows` rows here touch.
  uint64_t ReachOf(uint64_t rows) const {
    return DivideRoundingUp(rows, window_ * count_) * window_;
  }

  uint64_t CountVarying(Workspace& workspace, const Visit& visit,
                        uint64_t limit) const override {
    const uint64_t needed =
        limit == kEndless ? kEndless : DivideRoundingUp(limit, count_);
    return std::min(
        limit,
        SaturatingMultiply(count_, input().Count(workspace, visit, needed)));
  }

  uint64_t count_;
  uint64_t window_;
};

}  // namespace

absl::StatusOr<NodePtr> MakeRepeatEach(NodePtr input, uint64_t count,
                                       uint64_t window) {
  if (!input->endless())
    ISOFEED_RETURN_IF_ERROR(CheckRowCount(static_cast<__uint128_t>(count) *
                                          input->traits().size.value_or(1)));
  if (input->traits().scanned && window > 1)
    return Invalid("window is ", window,
                   ", but these rows come only in order, as they were packed "
                   "or filtered after a shuffle; use the window 1, or move "
                   "that stage before the shuffle");
  return std::make_unique<RepeatEachNode>(std::move(input), count, window);
}

}  // namespace isofeed::internal
