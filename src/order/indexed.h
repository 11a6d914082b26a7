#ifndef ISOFEED_SRC_ORDER_INDEXED_H_
#define ISOFEED_SRC_ORDER_INDEXED_H_

// Stages that answer for any position directly. docs/order.md defines each.
#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "isofeed/sharding/replica.h"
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

struct MixPhase {
  uint64_t start = 0;
  // One for each input. Finite, not negative, and not all zero.
  std::vector<double> weights;
};
struct MixRule {
  uint64_t stage_id = 0;
  // In rising order of start. The first starts at 0.
  std::vector<MixPhase> phases;
  uint64_t window = 0;
  bool stop_on_empty = false;
};
absl::StatusOr<NodePtr> MakeMix(std::vector<NodePtr> inputs,
                                const MixRule& rule);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_ORDER_INDEXED_H_
