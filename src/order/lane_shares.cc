// The nodes that give each lane its share of something.

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "isofeed/sharding/replica.h"
#include "src/order/lanes.h"

namespace isofeed::internal {
namespace {

RowRange ShareOfLane(const Workspace& workspace, uint32_t lanes,
                     uint64_t rows) {
  return RowsOf({static_cast<int>(workspace.lane), static_cast<int>(lanes)},
                rows);
}

class LaneRunNode final : public Node {
 public:
  LaneRunNode(NodePtr source, uint32_t lanes)
      : Node(std::move(source)), lanes_(lanes) {
    if (input().traits().size == 0) traits_.size = 0;
    traits_.stable = false;
  }

  void Resolve(Workspace& workspace, const Visit& visit,
               absl::Span<uint64_t> positions, Rows& out) const override {
    const uint64_t first =
        ShareOfLane(workspace, lanes_, *input().traits().size).begin;
    for (uint64_t& position : positions) position += first;
    input().Resolve(workspace,
                    {workspace.pipeline_seed, visit.epoch, visit.pass},
                    positions, out);
  }

 private:
  uint64_t CountVarying(Workspace& workspace, const Visit& /*visit*/,
                        uint64_t limit) const override {
    return std::min(
        limit, ShareOfLane(workspace, lanes_, *input().traits().size).size());
  }

  uint32_t lanes_;
};

class LaneSliceNode final : public Node {
 public:
  LaneSliceNode(NodePtr source, uint32_t lanes, uint64_t skipped,
                uint64_t taken)
      : Node(std::move(source)),
        lanes_(lanes),
        skipped_(skipped),
        taken_(taken) {
    if (input().endless() && taken == kEndless) traits_.size = kEndless;
    if (input().traits().size == 0 || taken == 0) traits_.size = 0;
  }

  void Resolve(Workspace& workspace, const Visit& visit,
               absl::Span<uint64_t> positions, Rows& out) const override {
    const uint64_t first = ShareOfLane(workspace, lanes_, skipped_).size();
    for (uint64_t& position : positions) position += first;
    input().Resolve(workspace, visit, positions, out);
  }

 private:
  std::vector<uint64_t> LeastInputReach(Workspace& workspace,
                                        const Visit& /*visit*/,
                                        uint64_t count) const override {
    if (taken_ != kEndless)
      count = std::min(count, ShareOfLane(workspace, lanes_, taken_).size());
    return {ShareOfLane(workspace, lanes_, skipped_).size() + count};
  }

  uint64_t CountVarying(Workspace& workspace, const Visit& visit,
                        uint64_t limit) const override {
    const uint64_t first = ShareOfLane(workspace, lanes_, skipped_).size();
    if (taken_ != kEndless)
      limit = std::min(limit, ShareOfLane(workspace, lanes_, taken_).size());
    return std::max(first, input().Count(workspace, visit,
                                         SaturatingAdd(first, limit))) -
           first;
  }

  uint32_t lanes_;
  uint64_t skipped_;
  uint64_t taken_;
};

}  // namespace

NodePtr MakeLaneRun(NodePtr input, uint32_t lanes) {
  return std::make_unique<LaneRunNode>(std::move(input), lanes);
}

NodePtr MakeLaneSlice(NodePtr input, uint32_t lanes, uint64_t skipped,
                      uint64_t taken) {
  return std::make_unique<LaneSliceNode>(std::move(input), lanes, skipped,
                                         taken);
}

}  // namespace isofeed::internal
