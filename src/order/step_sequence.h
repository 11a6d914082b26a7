#ifndef ISOFEED_SRC_ORDER_STEP_SEQUENCE_H_
#define ISOFEED_SRC_ORDER_STEP_SEQUENCE_H_

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "src/order/planner.h"
#include "src/order/skipped_steps.h"
#include "src/order/steps.h"

namespace isofeed::internal {

// The steps that a planner gives, within bounds.
class StepSequence final : public Steps {
 public:
  StepSequence(std::shared_ptr<const Planner> planner, RunBounds bounds,
               Replica replica);

  bool sequential() const override { return sequential_; }
  absl::StatusOr<bool> Plan(uint64_t number, Workspace& own,
                            StepPlan& plan) override;
  std::optional<uint64_t> KnownCount() const override;

  // The one that a sequential run uses, for restoring cursors into.
  Workspace& workspace() { return workspace_; }

 private:
  bool Locate(uint64_t number, StepPlan& plan) const;
  absl::StatusOr<bool> Advance(StepPlan& plan);

  std::shared_ptr<const Planner> planner_;
  RunBounds bounds_;
  SkippedSteps skipped_;
  Replica replica_;
  bool sequential_;
  Position next_;
  Workspace workspace_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_ORDER_STEP_SEQUENCE_H_
