#include "src/order/indexed.h"

namespace isofeed::internal {

namespace {

class SliceNode final : public Node {
 public:
  SliceNode(NodePtr source, uint64_t start, uint64_t stride, uint64_t count)
      : Node(std::move(source)), start_(start), stride_(stride), count_(count) {
    if (input().endless()) {
      traits_.size = count;
    } else if (input().traits().size) {
      traits_.size = SizeFrom(*input().traits().size);
    }
  }

  void Resolve(Workspace& workspace, const Visit& visit,
               absl::Span<uint64_t> positions, Rows& out) const override {
    if (start_ != 0 || stride_ != 1) {
      uint64_t highest = 0;
      for (uint64_t& position : positions) {
        highest = std::max(highest, position);
        position = start_ + position * stride_;
      }
      if (highest > (kEndless - 1 - start_) / stride_) {
        workspace.error.Update(
            absl::OutOfRangeError("shard: its input's position passes 2^64; "
                                  "start at an earlier step"));
        return FillAfterError(positions.size(), out);
      }
    }
    input().Resolve(workspace, visit, positions, out);
  }

  bool Invert(Workspace& workspace, const Visit& visit, Target target,
              uint64_t limit, std::vector<uint64_t>& out) const override {
    std::vector<uint64_t> found;
    if (!input().Invert(workspace, visit, target, Needed(limit), found))
      return false;
    for (const uint64_t position : found) {
      if (position >= start_ && (position - start_) % stride_ == 0)
        out.push_back((position - start_) / stride_);
    }
    return true;
  }

  std::vector<uint64_t> InputReach(Workspace& /*workspace*/,
                                   const Visit& /*visit*/,
                                   uint64_t count) const override {
    return {Needed(count)};
  }

 private:
  uint64_t CountVarying(Workspace& workspace, const Visit& visit,
                        uint64_t limit) const override {
    return SizeFrom(input().Count(workspace, visit, Needed(limit)));
  }

  uint64_t SizeFrom(uint64_t input_size) const {
    return input_size <= start_
               ? 0
               : std::min(count_,
                          DivideRoundingUp(input_size - start_, stride_));
  }

  // Input rows up to the last of the first `count` here.
  uint64_t Needed(uint64_t count) const {
    count = std::min(count, count_);
    return count == 0 ? 0
                      : SaturatingAdd(SaturatingAdd(start_, 1),
                                      SaturatingMultiply(count - 1, stride_));
  }

  uint64_t start_;
  uint64_t stride_;
  uint64_t count_;
};

}  // namespace

NodePtr MakeSlice(NodePtr input, uint64_t start, uint64_t stride,
                  uint64_t count) {
  return std::make_unique<SliceNode>(std::move(input), start, stride, count);
}

}  // namespace isofeed::internal
