#ifndef ISOFEED_SRC_ORDER_MIX_RULE_H_
#define ISOFEED_SRC_ORDER_MIX_RULE_H_

// What mixtures by rows and mixtures by length have in common.

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "src/order/node.h"

namespace isofeed::internal {

struct MixPhase {
  uint64_t start = 0;
  // One for each input. Finite, not negative, and not all zero.
  std::vector<double> weights;
};

struct MixRule {
  // Whether an input has weight in a phase that starts in the first `count`
  // rows.
  bool Draws(size_t input, uint64_t count) const;

  uint64_t stage_id = 0;
  // In rising order of start. The first starts at 0.
  std::vector<MixPhase> phases;
  uint64_t window = 0;
  bool stop_on_empty = false;
};

// A mixture's size, which may be kEndless, where the sizes of its inputs settle
// it. Otherwise nothing. Fails if only the seed could tell whether it ends.
absl::StatusOr<std::optional<uint64_t>> EvidentSizeOfMix(
    const std::vector<NodePtr>& inputs, const MixRule& rule);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_ORDER_MIX_RULE_H_
