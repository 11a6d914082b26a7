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
  // The node's own state in this workspace, which is made on first use. A node
  // must always ask for the same type. It is defined in node.h.
  template <typename State>
  State& StateOf(const Node& node);

  // Set when a scan cannot go on. All rows that were planned after that are
  // meaningless.
  absl::Status error;

  // If this workspace plans one lane of a pipeline: the lane's number, and the
  // seed of the whole pipeline. The visits inside a lane carry a seed of the
  // lane's own.
  uint32_t lane = 0;
  uint64_t pipeline_seed = 0;

  // Scratch memory for the caller of the root node.
  std::vector<uint64_t> positions;
  Rows rows;

  // What a replay keeps between steps. A replay reads a recording in place of
  // asking nodes, so it cannot use StateOf.
  std::shared_ptr<void> replay_cache;

 private:
  std::vector<std::shared_ptr<void>> states_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_ORDER_WORKSPACE_H_
