#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "src/order/indexed.h"

namespace isofeed::internal {

namespace {

class EraSwitchNode final : public Node {
 public:
  EraSwitchNode(std::vector<NodePtr> orders, std::vector<uint64_t> starts,
                uint64_t Visit::*field)
      : Node(std::move(orders)), starts_(std::move(starts)), field_(field) {
    traits_.stable = false;
    traits_.sized_by_lane = false;
    if (std::ranges::all_of(inputs(), [&](const NodePtr& node) {
          return node->traits().size == input().traits().size;
        }))
      traits_.size = input().traits().size;
  }

  const Node& ForVisit(const Visit& visit) const override {
    return *inputs()[IndexOf(visit)];
  }

  void Resolve(Workspace& workspace, const Visit& visit,
               absl::Span<uint64_t> positions, Rows& out) const override {
    workspace.StateOf<State>(*this).resolved = IndexOf(visit);
    ForVisit(visit).Resolve(workspace, visit, positions, out);
  }

  bool Invert(Workspace& workspace, const Visit& visit, Target target,
              uint64_t limit, std::vector<uint64_t>& out) const override {
    return ForVisit(visit).Invert(workspace, visit, target, limit, out);
  }

  void FindPassesBegun(Workspace& workspace, const Visit& visit, uint64_t count,
                       absl::Span<uint64_t> passes) const override {
    ForVisit(visit).FindPassesBegun(workspace, visit, count, passes);
  }

  // The stages of all the eras have the same ids, so only one may save its
  // cursors. All may restore them, as a cursor names its visit.
  void SaveCursors(Workspace& workspace, Cursors& out) const override {
    const Node& node = *inputs()[workspace.StateOf<State>(*this).resolved];
    if (node.traits().scanned) node.SaveCursors(workspace, out);
  }

 private:
  struct State {
    size_t resolved = 0;
  };

  size_t IndexOf(const Visit& visit) const {
    return std::ranges::lower_bound(starts_, visit.*field_, std::greater()) -
           starts_.begin();
  }

  uint64_t CountVarying(Workspace& workspace, const Visit& visit,
                        uint64_t limit) const override {
    return ForVisit(visit).Count(workspace, visit, limit);
  }

  std::vector<uint64_t> starts_;
  uint64_t Visit::*field_;
};

}  // namespace

NodePtr MakeEraSwitch(std::vector<Era> eras, uint64_t Visit::*field) {
  if (eras.size() == 1) return std::move(eras[0].order);
  std::vector<NodePtr> orders;
  std::vector<uint64_t> starts;
  for (Era& era : eras) {
    orders.push_back(std::move(era.order));
    starts.push_back(era.start);
  }
  return std::make_unique<EraSwitchNode>(std::move(orders), std::move(starts),
                                         field);
}

}  // namespace isofeed::internal
