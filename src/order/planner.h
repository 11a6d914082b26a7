#ifndef ISOFEED_SRC_ORDER_PLANNER_H_
#define ISOFEED_SRC_ORDER_PLANNER_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "isofeed/pipeline/stage_options.h"
#include "isofeed/sharding/replica.h"
#include "src/order/node.h"

namespace isofeed::internal {

// What one step holds, for the replicas of one process.
struct StepPlan {
  uint64_t epoch = 0;
  uint64_t step = 0;
  // The rows that replicas share out, and how many of them hold records.
  uint64_t batch_size = 0;
  uint64_t valid_rows = 0;
  // The global position of row 0, for checksums.
  uint64_t position = 0;
  // The first extent of each padded feature.
  std::vector<uint32_t> padded_lengths;
  // rows[i] is row first_row + i of the global batch.
  uint64_t first_row = 0;
  Rows rows;
  // If rows 2k and 2k + 1 are mixed: the row just before `rows` and the row
  // just after, where a pair is split. Each holds one row or none.
  Rows partner_before, partner_after;
  // From where the next step is quick to plan, or null. They can be many
  // kilobytes, so those who keep them share them.
  std::shared_ptr<const Cursors> cursors;

  // The rows of `replica` that hold records.
  RowRange ValidRowsOf(Replica replica) const {
    const RowRange owned = RowsOf(replica, batch_size);
    return {std::min(owned.begin, valid_rows), std::min(owned.end, valid_rows)};
  }
  // The same, with the partners of its first and its last row.
  RowRange PairedRowsOf(Replica replica) const {
    const RowRange own = ValidRowsOf(replica);
    if (own.size() == 0) return own;
    return {own.begin - own.begin % 2,
            std::min(own.end + own.end % 2, valid_rows)};
  }

  // Takes a replica's rows out of `batch`, which starts at row `first` of the
  // global batch. It also takes those of their partners that `batch` has.
  void KeepRowsOf(Replica replica, const Rows& batch, uint64_t first) {
    const RowRange own = ValidRowsOf(replica);
    const RowRange paired = PairedRowsOf(replica);
    const auto keep = [&](uint64_t begin, uint64_t end, Rows& kept) {
      kept.Clear();
      if (begin < end && begin >= first && end <= first + batch.size())
        kept.AppendRange(batch, begin - first, end - first);
    };
    first_row = own.begin;
    keep(own.begin, own.end, rows);
    keep(paired.begin, own.begin, partner_before);
    keep(own.end, paired.end, partner_after);
  }
};

// Says which records each step holds. Thread-safe unless sequential.
class Planner {
 public:
  virtual ~Planner() = default;

  // If all epochs are equally long, and known to be: their steps, or kEndless.
  virtual std::optional<uint64_t> steps_per_epoch() const = 0;

  // Whether steps should be planned in order, with one workspace.
  virtual bool sequential() const = 0;

  // min(the steps of the epoch, limit).
  virtual absl::StatusOr<uint64_t> CountSteps(Workspace& workspace,
                                              uint64_t epoch,
                                              uint64_t limit) const = 0;

  // Fills in the plan for its epoch and step, which must exist.
  virtual absl::Status Plan(Workspace& workspace, Replica replica,
                            StepPlan& plan) const = 0;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_ORDER_PLANNER_H_
