#ifndef ISOFEED_SRC_ORDER_STEP_SEQUENCE_H_
#define ISOFEED_SRC_ORDER_STEP_SEQUENCE_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "isofeed/pipeline/position.h"
#include "src/order/planner.h"

namespace isofeed::internal {

// Which steps a run delivers.
struct RunBounds {
  // The step may lie past the epoch's end, and then counts on into later ones.
  Position start;
  uint64_t end_epoch = 1;
  uint64_t max_steps = kEndless;
  std::vector<StepRange> skipped;
};

// Numbers the steps of a run from 0, across epochs, and plans them.
class StepSequence {
 public:
  StepSequence(std::shared_ptr<const Planner> planner, RunBounds bounds,
               Replica replica);

  // If true, call Plan with 0, 1, 2 and so on, from one thread at a time.
  // Otherwise from any number of threads, in any order.
  bool sequential() const { return sequential_; }

  // The one that a sequential run uses, for restoring cursors into.
  Workspace& workspace() { return workspace_; }

  // Returns false if the run has no such step. `own` is the calling thread's.
  absl::StatusOr<bool> Plan(uint64_t number, Workspace& own, StepPlan& plan);

 private:
  bool Locate(uint64_t number, StepPlan& plan) const;
  absl::StatusOr<bool> Advance(StepPlan& plan);

  std::shared_ptr<const Planner> planner_;
  RunBounds bounds_;
  Replica replica_;
  bool sequential_;
  Position next_;
  Workspace workspace_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_ORDER_STEP_SEQUENCE_H_
