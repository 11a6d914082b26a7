#include "src/order/indexed.h"

namespace isofeed::internal {

namespace {

class LeafNode final : public Node {
 public:
  LeafNode(uint32_t leaf, uint64_t size) : leaf_(leaf) { traits_.size = size; }

  void Resolve(Workspace& /*workspace*/, const Visit& visit,
               absl::Span<uint64_t> positions, Rows& out) const override {
    Piece* pieces = out.AppendSingles(positions.size());
    Piece piece = {.record = 0,
                   .pass = visit.pass,
                   .offset = 0,
                   .length = 0,
                   .leaf = leaf_};
    for (const uint64_t position : positions) {
      piece.record = position;
      *pieces++ = piece;
    }
  }

  bool Invert(Workspace& /*workspace*/, const Visit& /*visit*/, Target target,
              uint64_t limit, std::vector<uint64_t>& out) const override {
    if (target.leaf == leaf_ && target.record < std::min(limit, *traits_.size))
      out.push_back(target.record);
    return true;
  }

 private:
  uint32_t leaf_;
};

}  // namespace

NodePtr MakeLeaf(uint32_t leaf, uint64_t size) {
  return std::make_unique<LeafNode>(leaf, size);
}

}  // namespace isofeed::internal
