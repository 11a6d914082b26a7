#include "src/api/running/interruptible_steps.h"

#include <utility>

#include "src/order/batching.h"
#include "src/order/step_sequence.h"

namespace isofeed::internal {

namespace {

// A scan that is cut off counts as empty, and the nodes above it may remember
// that count. So the whole workspace is dropped, and planning goes on as it
// would from a checkpoint of the last step.
class InterruptibleSteps final : public Steps {
 public:
  InterruptibleSteps(const Job& job, Replica replica,
                     std::unique_ptr<Steps> steps)
      : job_(job),
        replica_(replica),
        steps_(std::move(steps)),
        next_(job.bounds().start),
        cursors_(std::make_shared<Cursors>(job.start().cursors)) {}

  bool sequential() const override { return true; }

  absl::StatusOr<bool> Plan(uint64_t number, Workspace& own,
                            StepPlan& plan) override {
    if (steps_ == nullptr) Resume();
    absl::StatusOr<bool> exists = steps_->Plan(number, own, plan);
    if (absl::IsCancelled(exists.status())) steps_ = nullptr;
    if (exists.value_or(false)) {
      next_ = {plan.epoch, plan.step + 1};
      cursors_ = plan.cursors;
    }
    return exists;
  }

 private:
  void Resume() {
    const BatchedOrder& order = job_.pipeline()->order;
    RunBounds bounds = job_.bounds();
    bounds.start = next_;
    auto steps = std::make_unique<StepSequence>(
        MakeBatchPlanner(order, job_.seed()), std::move(bounds), replica_);
    if (cursors_ != nullptr)
      order.root->RestoreCursors(steps->workspace(), *cursors_);
    steps_ = std::move(steps);
  }

  const Job& job_;
  Replica replica_;
  // Null after an interruption.
  std::unique_ptr<Steps> steps_;
  // Just past the last step that was planned, and where its scans stood.
  Position next_;
  std::shared_ptr<const Cursors> cursors_;
};

}  // namespace

std::unique_ptr<Steps> MakeInterruptibleSteps(const Job& job, Replica replica) {
  std::unique_ptr<Steps> steps = job.MakeSteps(replica);
  // Only steps that come in sequence can scan.
  if (!steps->sequential()) return steps;
  return std::make_unique<InterruptibleSteps>(job, replica, std::move(steps));
}

}  // namespace isofeed::internal
