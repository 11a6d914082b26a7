#include <utility>

#include "src/order/indexed.h"

namespace isofeed::internal {

namespace {

class ListedNode final : public Node {
 public:
  explicit ListedNode(Rows rows) : rows_(std::move(rows)) {
    traits_.size = rows_.size();
  }

  void Resolve(Workspace& /*workspace*/, const Visit& /*visit*/,
               absl::Span<uint64_t> positions, Rows& out) const override {
    for (const uint64_t position : positions) out.Append(rows_[position]);
  }

 private:
  Rows rows_;
};

}  // namespace

NodePtr MakeListed(Rows rows) {
  return std::make_unique<ListedNode>(std::move(rows));
}

}  // namespace isofeed::internal
