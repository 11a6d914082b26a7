#include "src/compile/batch_phases.h"

#include <algorithm>
#include <cstdint>

#include "src/base/log.h"
#include "src/base/status.h"
#include "src/compile/checks.h"
#include "src/compile/limits.h"

namespace isofeed::internal {

namespace {

absl::Status CheckPhase(const proto::Batch::Phase& phase, Position previous) {
  ISOFEED_RETURN_IF_ERROR(CheckBetween("size", phase.size(), 1, kMaxBatchRows));
  ISOFEED_RETURN_IF_ERROR(CheckBetween("epoch", phase.epoch(), 0, kMaxRows));
  ISOFEED_RETURN_IF_ERROR(CheckBetween("start_step", phase.start_step(), 0,
                                       kMaxRows / kMaxBatchRows));
  const Position start = {phase.epoch(), phase.start_step()};
  if (start == Position{})
    return Invalid(
        "start_step is 0; give a later step, or make this the batch's own "
        "size");
  if (start <= previous)
    return Invalid("it starts at epoch ", start.epoch, ", step ", start.step,
                   ", but the phase before it at epoch ", previous.epoch,
                   ", step ", previous.step, "; list them in rising order");
  return absl::OkStatus();
}

}  // namespace

BatchPhases SpecOfPhases(const std::vector<BatchPhase>& phases) {
  BatchPhases spec;
  for (const BatchPhase& phase : phases) {
    proto::Batch::Phase& added = *spec.Add();
    added.set_start_step(phase.start_step);
    added.set_size(phase.size);
    added.set_epoch(phase.epoch);
  }
  return spec;
}

absl::Status AddBatchPhases(const BatchPhases& phases, BatchedOrder& order) {
  ISOFEED_RETURN_IF_ERROR(
      CheckBetween("the number of phases", phases.size(), 0, kMaxBatchPhases));
  const uint64_t first_size = order.batch_size;
  std::vector<BatchPhase> checked;
  Position previous;
  for (const proto::Batch::Phase& phase : phases) {
    ISOFEED_RETURN_IF_ERROR(
        At(CheckPhase(phase, previous), "phases[", checked.size(), "]"));
    previous = {phase.epoch(), phase.start_step()};
    checked.push_back({phase.start_step(), phase.size(), phase.epoch()});
    order.batch_size = std::max(order.batch_size, phase.size());
  }
  order.schedule = BatchSchedule(first_size, checked);
  return absl::OkStatus();
}

void WarnOfLatePhases(const proto::Stage& stage, const BatchedOrder& order) {
  const uint64_t rows = order.root->traits().size.value_or(kEndless);
  if (rows == kEndless || rows == 0) return;
  for (const proto::Batch::Phase& phase : stage.has_batch()
                                              ? stage.batch().phases()
                                              : stage.padded_batch().phases()) {
    const uint64_t steps =
        order.schedule.In(phase.epoch()).StepOf(rows - 1) + 1;
    if (phase.start_step() <= steps) continue;
    LogWarning(absl::StrCat("batch: a phase starts at step ",
                            phase.start_step(), " of epoch ", phase.epoch(),
                            ", which has only ", steps,
                            " steps, so it takes effect when that epoch ends; "
                            "for a later step, give the phase its `epoch`"));
    return;
  }
}

}  // namespace isofeed::internal
