#include <algorithm>

#include "src/base/status.h"
#include "src/order/indexed.h"
#include "src/order/router.h"

namespace isofeed::internal {

namespace {

class ConcatenateNode final : public Node {
 public:
  explicit ConcatenateNode(std::vector<NodePtr> sources)
      : Node(std::move(sources)) {
    uint64_t end = 0;
    for (const NodePtr& node : inputs()) {
      if (!node->traits().size) break;
      known_ends_.push_back(end = SaturatingAdd(end, *node->traits().size));
    }
    if (known_ends_.size() == inputs().size()) traits_.size = end;
    if (inputs().back()->endless()) traits_.size = kEndless;
  }

  void Resolve(Workspace& workspace, const Visit& visit,
               absl::Span<uint64_t> positions, Rows& out) const override {
    State& state = workspace.StateOf<State>(*this);
    const auto& ends =
        Ends(workspace, visit,
             *std::max_element(positions.begin(), positions.end()) + 1);
    if (!workspace.error.ok()) return FillAfterError(positions.size(), out);
    const auto keys = state.router.Start(positions.size());
    for (size_t i = 0; i < keys.size(); ++i) {
      keys[i] = std::upper_bound(ends.begin(), ends.end(), positions[i]) -
                ends.begin();
      if (keys[i] > 0) positions[i] -= ends[keys[i] - 1];
    }
    state.router.Finish(
        ends.size(), positions, out,
        [&](uint32_t key, absl::Span<uint64_t> run, Rows& rows) {
          inputs()[key]->Resolve(workspace, visit, run, rows);
        });
  }

  bool is_concatenation() const override { return true; }

  bool Invert(Workspace& workspace, const Visit& visit, Target target,
              uint64_t limit, std::vector<uint64_t>& out) const override {
    uint64_t start = 0;
    for (const NodePtr& node : inputs()) {
      const size_t first = out.size();
      if (!node->Invert(workspace, visit, target, limit - start, out))
        return false;
      for (size_t i = first; i < out.size(); ++i) out[i] += start;
      start += node->Count(workspace, visit, limit - start);
    }
    return true;
  }

  std::vector<uint64_t> InputReach(Workspace& workspace, const Visit& visit,
                                   uint64_t count) const override {
    std::vector<uint64_t> reach;
    for (const NodePtr& node : inputs()) {
      reach.push_back(count);
      if (count != kEndless) count -= node->Count(workspace, visit, count);
    }
    return reach;
  }

 private:
  struct State {
    Router router;
    std::vector<uint64_t> ends;
  };

  uint64_t CountVarying(Workspace& workspace, const Visit& visit,
                        uint64_t limit) const override {
    return Ends(workspace, visit, limit).back();
  }

  // Where each input ends, at least up to `limit`.
  const std::vector<uint64_t>& Ends(Workspace& workspace, const Visit& visit,
                                    uint64_t limit) const {
    if (known_ends_.size() == inputs().size()) return known_ends_;
    std::vector<uint64_t>& ends = workspace.StateOf<State>(*this).ends;
    ends.clear();
    uint64_t end = 0;
    for (const NodePtr& node : inputs())
      ends.push_back(end += node->Count(workspace, visit, limit - end));
    return ends;
  }

  std::vector<uint64_t> known_ends_;
};

}  // namespace

absl::StatusOr<NodePtr> MakeConcatenate(std::vector<NodePtr> inputs) {
  __uint128_t total = 0;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i]->endless()) {
      total += inputs[i]->traits().size.value_or(0);
    } else if (i + 1 < inputs.size()) {
      return Invalid(
          "inputs[", i,
          "] is endless, so the next would never be read; take a count of it");
    }
  }
  ISOFEED_RETURN_IF_ERROR(CheckRowCount(total));
  return std::make_unique<ConcatenateNode>(std::move(inputs));
}

}  // namespace isofeed::internal
