#ifndef ISOFEED_SRC_ORDER_BATCH_SCHEDULE_H_
#define ISOFEED_SRC_ORDER_BATCH_SCHEDULE_H_

#include <cstdint>
#include <map>
#include <vector>

#include "absl/types/span.h"
#include "isofeed/pipeline/stage_options.h"

namespace isofeed::internal {

// Which rows each step of one epoch holds. It goes on without end, as it does
// not know how many rows the epoch has.
class EpochBatches {
 public:
  // Consecutive steps of one size.
  struct Stretch {
    uint64_t first_step;
    uint64_t first_row;
    uint64_t size;
  };

  explicit EpochBatches(uint64_t size) : stretches_({{0, 0, size}}) {}

  // Requires `step` to be no lower than in the last call.
  void ChangeSize(uint64_t step, uint64_t size);

  absl::Span<const Stretch> stretches() const { return stretches_; }
  uint64_t SizeAt(uint64_t step) const { return StretchAt(step).size; }
  // kEndless if it would overflow.
  uint64_t FirstRowOf(uint64_t step) const;
  uint64_t StepOf(uint64_t row) const;

 private:
  const Stretch& StretchAt(uint64_t step) const;

  std::vector<Stretch> stretches_;
};

// The size of every global batch of a job.
class BatchSchedule {
 public:
  // Requires the phases to be in order, and no epoch of theirs to be kEndless.
  explicit BatchSchedule(uint64_t size = 1,
                         absl::Span<const BatchPhase> phases = {});

  bool has_phases() const { return epochs_.size() > 1; }
  const EpochBatches& In(uint64_t epoch) const;

 private:
  // Each holds from its epoch until the next one's.
  std::map<uint64_t, EpochBatches> epochs_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_ORDER_BATCH_SCHEDULE_H_
