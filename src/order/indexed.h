#ifndef ISOFEED_SRC_ORDER_INDEXED_H_
#define ISOFEED_SRC_ORDER_INDEXED_H_

// Stages that answer for any position directly. docs/order.md defines each.
#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "isofeed/sharding/replica.h"
#include "src/order/mix_rule.h"
#include "src/order/node.h"

namespace isofeed::internal {

// Records 0 to size - 1 of a source.
NodePtr MakeLeaf(uint32_t leaf, uint64_t size);

// These rows, on every visit.
NodePtr MakeListed(Rows rows);

// At most `count` rows, at start, start + stride and so on.
NodePtr MakeSlice(NodePtr input, uint64_t start, uint64_t stride,
                  uint64_t count);

struct ShuffleRule {
  uint64_t stage_id = 0;
  bool fixed = false;
  // If not 0, shuffles blocks of this many rows, then rows inside each window.
  uint64_t block = 0;
  uint64_t window = 0;
};
absl::StatusOr<NodePtr> MakeShuffle(NodePtr input, const ShuffleRule& rule);

absl::StatusOr<NodePtr> MakeRepeat(NodePtr input, uint64_t count,
                                   uint64_t stage_id);

// Each run of `window` rows, `count` times over.
absl::StatusOr<NodePtr> MakeRepeatEach(NodePtr input, uint64_t count,
                                       uint64_t window);

// The input's positions in groups, each with a share of the rows to give.
struct SampleRule {
  uint64_t stage_id = 0;
  uint64_t count = 0;
  // For each group, the sum of its weight and those before it.
  std::vector<uint64_t> weight_ends;
  // The positions of each group in turn, and where each group ends among them.
  // If both are empty, each position is a group.
  std::vector<uint32_t> members;
  std::vector<uint32_t> member_ends;
};
// Requires a stable input, and some weight.
NodePtr MakeSample(NodePtr input, SampleRule rule);

absl::StatusOr<NodePtr> MakeConcatenate(std::vector<NodePtr> inputs);

NodePtr MakeZip(std::vector<NodePtr> inputs);

// One part of a permutation that no visit changes. Requires a known size.
NodePtr MakeSplit(NodePtr input, uint64_t key, RowRange part);

// These two require inputs of known size.
absl::StatusOr<NodePtr> MakeInterleave(std::vector<NodePtr> inputs,
                                       uint64_t cycle_length,
                                       uint64_t block_length);
absl::StatusOr<NodePtr> MakeChoose(std::vector<NodePtr> inputs,
                                   std::vector<uint32_t> choices,
                                   uint64_t rounds, bool stop_on_empty);

absl::StatusOr<NodePtr> MakeMix(std::vector<NodePtr> inputs,
                                const MixRule& rule);

// One of several orders of the same leaves, and the first epoch or pass in
// which it holds.
struct Era {
  uint64_t start;
  NodePtr order;
};
// Gives the rows of the era that the visit's `field` lies in. Requires the
// latest to come first, and the last to start at 0.
NodePtr MakeEraSwitch(std::vector<Era> eras, uint64_t Visit::*field);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_ORDER_INDEXED_H_
