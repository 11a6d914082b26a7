#ifndef ISOFEED_SRC_ORDER_BATCHING_H_
#define ISOFEED_SRC_ORDER_BATCHING_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "isofeed/pipeline/position.h"
#include "src/order/batch_schedule.h"
#include "src/order/planner.h"
#include "src/order/record_table.h"

namespace isofeed::internal {

// How one variable-length feature is padded.
struct PadRule {
  // If not 0, every row is padded to this.
  uint32_t length = 0;
  // Otherwise to the global batch's longest, rounded up to a multiple.
  std::shared_ptr<const RecordTable> lengths;
  uint32_t multiple = 1;
};

// A pipeline's order, up to and including its batching.
struct BatchedOrder {
  // For a source that is used several times: pass * uses + use.
  struct LeafUse {
    uint32_t use = 0;
    uint32_t uses = 1;
  };

  // The global position of a step's first row, which checksums hold. kEndless
  // if it would overflow.
  uint64_t PositionOf(Position step) const {
    return schedule.In(step.epoch).FirstRowOf(step.step);
  }
  // How many rows of `root` the earlier steps of its epoch take, if all exist.
  uint64_t RootRowsBefore(Position step) const {
    return buckets ? step.step : PositionOf(step);
  }

  NodePtr root;
  // Of the largest global batch.
  uint64_t batch_size = 1;
  Remainder remainder = Remainder::kKeep;
  std::vector<PadRule> pads;
  // If set, each row of `root` is a whole batch of one of these buckets.
  std::shared_ptr<const BucketRule> buckets;
  // For each leaf. Empty if no source is used twice.
  std::vector<LeafUse> leaf_uses;
  // Where batches differ in size by their rows, it has `batch_size` throughout.
  BatchSchedule schedule = BatchSchedule();
  // Whether plans need StepPlan::partners.
  bool pairs_rows = false;
};

// `order` must outlive the planner.
std::unique_ptr<Planner> MakeBatchPlanner(const BatchedOrder& order,
                                          uint64_t seed);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_ORDER_BATCHING_H_
