#include <utility>
#include <vector>

#include "src/order/indexed.h"

namespace isofeed::internal {

namespace {

class SplitNode final : public Node {
 public:
  SplitNode(NodePtr source, uint64_t key, RowRange part)
      : Node(std::move(source)),
        order_(*input().traits().size, key),
        part_(part) {
    traits_.size = part.size();
  }

  void Resolve(Workspace& workspace, const Visit& visit,
               absl::Span<uint64_t> positions, Rows& out) const override {
    for (uint64_t& position : positions) position += part_.begin;
    order_.Apply(positions);
    input().Resolve(workspace, visit, positions, out);
  }

  bool Invert(Workspace& workspace, const Visit& visit, Target target,
              uint64_t limit, std::vector<uint64_t>& out) const override {
    std::vector<uint64_t> found;
    if (!input().Invert(workspace, visit, target, kEndless, found))
      return false;
    for (const uint64_t position : found) {
      const uint64_t index = order_.Inverse(position) - part_.begin;
      if (index < std::min(limit, part_.size())) out.push_back(index);
    }
    return true;
  }

 private:
  Permutation order_;
  RowRange part_;
};

}  // namespace

NodePtr MakeSplit(NodePtr input, uint64_t key, RowRange part) {
  return std::make_unique<SplitNode>(std::move(input), key, part);
}

}  // namespace isofeed::internal
