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
  // The size of the global batch, which the replicas divide among them. Only
  // its first `valid_rows` rows hold records.
  uint64_t batch_size = 0;
  uint64_t valid_rows = 0;
  // The position of the global batch's first row in its epoch, for checksums.
  uint64_t position = 0;
  // For each padded feature, the length (the first extent) that this step's
  // rows are padded to.
  std::vector<uint32_t> padded_lengths;
  // rows[i] is row first_row + i of the global batch.
  uint64_t first_row = 0;
  Rows rows;
  // A mix_pairs stage mixes rows 2k and 2k + 1. If an end of `rows` splits such
  // a pair, these hold the row just before `rows` and the row just after. Each
  // holds one row or none.
  Rows partner_before, partner_after;
  // Where the scans stood after this step, from which the next step is quick to
  // plan. It may be null. Cursors can take many kilobytes, so they are shared
  // and not copied.
  std::shared_ptr<const Cursors> cursors;

  // The rows of `replica` that hold records.
  RowRange ValidRowsOf(Replica replica) const {
    const RowRange owned = RowsOf(replica, batch_size);
    return {std::min(owned.begin, valid_rows), std::min(owned.end, valid_rows)};
  }
  // ValidRowsOf, widened to take in the partners of its first and its last row.
  RowRange PairedRowsOf(Replica replica) const {
    const RowRange own = ValidRowsOf(replica);
    if (own.size() == 0) return own;
    return {own.begin - own.begin % 2,
            std::min(own.end + own.end % 2, valid_rows)};
  }

  // Sets `first_row`, `rows` and the partners to the replica's part of `batch`,
  // which starts at row `first` of the global batch. A partner that `batch`
  // lacks is left empty.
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

// Says which records each step holds. Unless sequential() is true, threads may
// call it at once, each with a workspace of its own.
class Planner {
 public:
  virtual ~Planner() = default;

  // The number of steps in each epoch, which may be kEndless. Empty unless all
  // epochs are known to be equally long.
  virtual std::optional<uint64_t> steps_per_epoch() const = 0;

  // Whether steps should be planned in order, with one workspace.
  virtual bool sequential() const = 0;

  // The number of steps in the epoch, or `limit` if that is less.
  virtual absl::StatusOr<uint64_t> CountSteps(Workspace& workspace,
                                              uint64_t epoch,
                                              uint64_t limit) const = 0;

  // Fills in the rest of `plan` with the replica's rows. The caller sets
  // `plan.epoch` and `plan.step`, and that step must exist.
  virtual absl::Status Plan(Workspace& workspace, Replica replica,
                            StepPlan& plan) const = 0;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_ORDER_PLANNER_H_
