#include "src/order/batch_schedule.h"

#include <algorithm>
#include <iterator>

#include "src/order/node.h"

namespace isofeed::internal {

void EpochBatches::ChangeSize(uint64_t step, uint64_t size) {
  const Stretch stretch = {step, FirstRowOf(step), size};
  if (stretches_.back().first_step == step) stretches_.pop_back();
  stretches_.push_back(stretch);
}

const EpochBatches::Stretch& EpochBatches::StretchAt(uint64_t step) const {
  return *std::prev(
      std::ranges::upper_bound(stretches_, step, {}, &Stretch::first_step));
}

uint64_t EpochBatches::FirstRowOf(uint64_t step) const {
  const Stretch& stretch = StretchAt(step);
  return SaturatingAdd(
      stretch.first_row,
      SaturatingMultiply(step - stretch.first_step, stretch.size));
}

uint64_t EpochBatches::StepOf(uint64_t row) const {
  const Stretch& stretch = *std::prev(
      std::ranges::upper_bound(stretches_, row, {}, &Stretch::first_row));
  return stretch.first_step + (row - stretch.first_row) / stretch.size;
}

BatchSchedule::BatchSchedule(uint64_t size,
                             absl::Span<const BatchPhase> phases) {
  epochs_.emplace(0, size);
  for (const BatchPhase& phase : phases) {
    epochs_.emplace(phase.epoch, size)
        .first->second.ChangeSize(phase.start_step, phase.size);
    size = phase.size;
    epochs_.insert_or_assign(phase.epoch + 1, EpochBatches(size));
  }
}

const EpochBatches& BatchSchedule::In(uint64_t epoch) const {
  return std::prev(epochs_.upper_bound(epoch))->second;
}

}  // namespace isofeed::internal
