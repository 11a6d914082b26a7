#include <bit>
#include <cstring>

#include "src/order/indexed.h"

namespace isofeed::internal {

namespace {

class LeafNode final : public Node {
 public:
  LeafNode(uint32_t leaf, uint64_t size) : leaf_(leaf) {
    traits_.size = size;
    traits_.first_leaf = leaf;
    traits_.end_leaf = leaf + 1;
  }

  bool is_leaf() const override { return true; }

  void Resolve(Workspace& /*workspace*/, const Visit& visit,
               absl::Span<uint64_t> positions, Rows& out) const override {
    Piece* pieces = out.AppendSingles(positions.size());
    const Piece model = {.record = 0,
                         .pass = visit.pass,
                         .offset = 0,
                         .length = 0,
                         .leaf = leaf_};
    const PieceHalves::Half high = std::bit_cast<PieceHalves>(model).high;
    auto* next = reinterpret_cast<char*>(pieces);
#pragma GCC unroll 4
    for (const uint64_t position : positions) {
      const PieceHalves::Half low = {position, model.pass};
      std::memcpy(next, &low, sizeof(low));
      std::memcpy(next + sizeof(low), &high, sizeof(high));
      next += sizeof(Piece);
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
