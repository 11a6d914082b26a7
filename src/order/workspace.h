#ifndef ISOFEED_SRC_ORDER_WORKSPACE_H_
#define ISOFEED_SRC_ORDER_WORKSPACE_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "src/order/rows.h"

namespace isofeed::internal {

class Node;

// The caches and scratch memory of one thread, so that nodes can be immutable.
class Workspace {
 public:
  template <typename State>
  State& StateOf(const Node& node);

  // Set when a scan cannot go on. Whatever was planned since is meaningless.
  absl::Status error;

  // If this workspace plans one lane: which, and the pipeline's own seed, as
  // the lane's visits have another.
  uint32_t lane = 0;
  uint64_t pipeline_seed = 0;

  // For whoever calls the root node.
  std::vector<uint64_t> positions;
  Rows rows;

  // For a replay, which has no nodes.
  std::shared_ptr<void> replay_cache;

 private:
  std::vector<std::shared_ptr<void>> states_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_ORDER_WORKSPACE_H_
