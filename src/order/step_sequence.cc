#include "src/order/step_sequence.h"

#include <algorithm>
#include <utility>

#include "src/base/interrupt.h"
#include "src/base/status.h"

namespace isofeed::internal {

StepSequence::StepSequence(std::shared_ptr<const Planner> planner,
                           RunBounds bounds, Replica replica)
    : planner_(std::move(planner)),
      bounds_(std::move(bounds)),
      skipped_(bounds_.skipped),
      replica_(replica),
      sequential_(planner_->sequential() || !bounds_.skipped.empty()),
      next_(bounds_.start) {}

absl::StatusOr<bool> StepSequence::Plan(uint64_t number, Workspace& own,
                                        StepPlan& plan) {
  if (number >= bounds_.max_steps) return false;
  ISOFEED_ASSIGN_OR_RETURN(const bool exists,
                           sequential_ ? Advance(plan) : Locate(number, plan));
  if (exists)
    ISOFEED_RETURN_IF_ERROR(
        planner_->Plan(sequential_ ? workspace_ : own, replica_, plan));
  return exists;
}

std::optional<uint64_t> StepSequence::KnownCount() const {
  const Position start = bounds_.start;
  const uint64_t end_epoch = bounds_.end_epoch;
  const uint64_t max_steps = bounds_.max_steps;
  const std::optional<uint64_t> steps = planner_->steps_per_epoch();
  if (start.epoch >= end_epoch || steps == 0U || max_steps == 0) return 0;
  if (end_epoch == kEndless || steps == kEndless)
    return max_steps == kEndless ? std::nullopt : std::optional(max_steps);
  if (!steps || end_epoch - start.epoch > kEndless / *steps)
    return std::nullopt;
  // Here, steps count from the start of the first epoch.
  const uint64_t end = (end_epoch - start.epoch) * *steps;
  uint64_t count = end - std::min(end, start.step);
  for (const StepRange& range : skipped_.ranges()) {
    if (range.epoch < start.epoch || range.epoch >= end_epoch) continue;
    const auto within_run = [&](uint64_t step) {
      return std::max(
          (range.epoch - start.epoch) * *steps + std::min(step, *steps),
          start.step);
    };
    count -= within_run(range.end) - within_run(range.begin);
  }
  return std::min(count, max_steps);
}

bool StepSequence::Locate(uint64_t number, StepPlan& plan) const {
  const uint64_t steps = *planner_->steps_per_epoch();
  if (steps == 0) return false;
  const uint64_t step = SaturatingAdd(bounds_.start.step, number);
  plan.epoch =
      SaturatingAdd(bounds_.start.epoch, steps == kEndless ? 0 : step / steps);
  plan.step = steps == kEndless ? step : step % steps;
  return plan.epoch < bounds_.end_epoch;
}

absl::StatusOr<bool> StepSequence::Advance(StepPlan& plan) {
  constexpr int kMostEmptyEpochs = 256;
  int empty_epochs = 0;
  while (next_.epoch < bounds_.end_epoch) {
    ISOFEED_ASSIGN_OR_RETURN(
        const uint64_t steps,
        planner_->CountSteps(workspace_, next_.epoch,
                             SaturatingAdd(next_.step, 1)));
    if (steps <= next_.step && steps != kEndless) {
      ISOFEED_RETURN_IF_ERROR(CheckInterrupt());
      // Endless empty epochs would never return.
      empty_epochs = steps == 0 ? empty_epochs + 1 : 0;
      if (steps == 0 &&
          (planner_->steps_per_epoch() ||
           (bounds_.end_epoch == kEndless && empty_epochs == kMostEmptyEpochs)))
        break;
      const uint64_t epochs =
          planner_->steps_per_epoch() ? next_.step / steps : 1;
      next_ = {SaturatingAdd(next_.epoch, epochs), next_.step - epochs * steps};
      continue;
    }
    const StepRange* const skip = skipped_.Next(next_);
    if (skip == nullptr || next_.step < skip->begin) {
      plan.epoch = next_.epoch;
      plan.step = next_.step++;
      return true;
    }
    ISOFEED_ASSIGN_OR_RETURN(
        next_.step, planner_->CountSteps(workspace_, next_.epoch, skip->end));
  }
  return false;
}

}  // namespace isofeed::internal
