#include "src/order/batching.h"

#include <algorithm>

#include "src/base/status.h"

namespace isofeed::internal {

namespace {

class BatchPlanner final : public Planner {
 public:
  BatchPlanner(const BatchedOrder& order, uint64_t seed)
      : order_(order), root_(*order.root), seed_(seed) {}

  std::optional<uint64_t> steps_per_epoch() const override {
    if (root_.endless()) return kEndless;
    if (!root_.traits().size || order_.schedule.has_phases())
      return std::nullopt;
    return StepsFor(0, *root_.traits().size);
  }

  bool sequential() const override {
    return root_.traits().scanned || !steps_per_epoch();
  }

  absl::StatusOr<uint64_t> CountSteps(Workspace& workspace, uint64_t epoch,
                                      uint64_t limit) const override {
    if (root_.endless()) return limit;
    uint64_t rows = 0;
    ISOFEED_RETURN_IF_ERROR(Guarded([&] {
      rows = root_.Count(workspace, {seed_, epoch},
                         order_.RootRowsBefore({epoch, limit}));
      return workspace.error;
    }));
    return StepsFor(epoch, rows);
  }

  absl::Status Plan(Workspace& workspace, Replica replica,
                    StepPlan& plan) const override {
    plan.position = order_.PositionOf({plan.epoch, plan.step});
    if (plan.position > kMaxRows) {
      return Invalid("step ", plan.step,
                     " lies past the limit of 2^62 rows in an epoch; start at "
                     "an earlier step");
    }
    plan.rows.Clear();
    plan.padded_lengths.clear();
    ISOFEED_RETURN_IF_ERROR(Guarded([&] {
      order_.buckets ? PlanBucket(workspace, replica, plan)
                     : PlanBatch(workspace, replica, plan);
      return workspace.error;
    }));
    if (!order_.leaf_uses.empty()) {
      for (Rows* rows :
           {&plan.rows, &plan.partner_before, &plan.partner_after}) {
        for (Piece& piece : rows->mutable_pieces()) {
          const BatchedOrder::LeafUse leaf = order_.leaf_uses[piece.leaf];
          piece.pass = piece.pass * leaf.uses + leaf.use;
        }
      }
    }
    plan.cursors = nullptr;
    if (!root_.traits().scanned) return absl::OkStatus();
    auto cursors = std::make_shared<Cursors>();
    root_.SaveCursors(workspace, *cursors);
    plan.cursors = std::move(cursors);
    return absl::OkStatus();
  }

 private:
  uint64_t StepsFor(uint64_t epoch, uint64_t rows) const {
    if (order_.buckets || rows == 0) return rows;
    const EpochBatches& batches = order_.schedule.In(epoch);
    return order_.remainder == Remainder::kDrop ? batches.StepOf(rows)
                                                : batches.StepOf(rows - 1) + 1;
  }

  void PlanBatch(Workspace& workspace, Replica replica, StepPlan& plan) const {
    const Visit visit = {seed_, plan.epoch};
    plan.batch_size = order_.schedule.In(plan.epoch).SizeAt(plan.step);
    plan.valid_rows =
        root_.Count(workspace, visit, plan.position + plan.batch_size) -
        plan.position;
    if (!workspace.error.ok()) return;
    // A scan must keep moving even for a replica that has no rows.
    const bool whole_batch =
        !order_.pads.empty() ||
        (root_.traits().scanned && plan.ValidRowsOf(replica).size() == 0);
    const RowRange range = whole_batch         ? plan.ValidRowsOf({})
                           : order_.pairs_rows ? plan.PairedRowsOf(replica)
                                               : plan.ValidRowsOf(replica);
    const bool has_other_rows = whole_batch || order_.pairs_rows;
    plan.first_row = range.begin;
    ResolveRange(root_, workspace, visit, plan.position + range.begin,
                 plan.position + range.end, workspace.positions,
                 has_other_rows ? Cleared(workspace.rows) : plan.rows);
    if (has_other_rows && workspace.error.ok())
      KeepOwnRows(workspace.rows, replica, plan, range.begin);
  }

  void PlanBucket(Workspace& workspace, Replica replica, StepPlan& plan) const {
    const BucketRule& rule = *order_.buckets;
    ResolveRange(root_, workspace, {seed_, plan.epoch}, plan.step,
                 plan.step + 1, workspace.positions, plan.rows);
    if (!workspace.error.ok()) return;
    Rows& batch = Cleared(workspace.rows);
    auto pieces = plan.rows[0];
    if (rule.arity == 1) {
      std::copy(pieces.begin(), pieces.end(),
                batch.AppendSingles(pieces.size()));
    } else {
      for (; !pieces.empty(); pieces.remove_prefix(rule.arity))
        batch.Append(pieces.first(rule.arity));
    }
    plan.batch_size = plan.valid_rows = batch.size();
    if (rule.batch_sizes.empty()) return KeepOwnRows(batch, replica, plan);
    const size_t bucket = rule.BucketOf((*rule.lengths)[batch[0][0]]);
    plan.batch_size = rule.batch_sizes[bucket];
    KeepOwnRows(batch, replica, plan);
    if (rule.pad_to_boundary)
      plan.padded_lengths[rule.pad_index] = rule.boundaries[bucket] - 1;
  }

  // Padding follows the whole batch, so that all replicas get the same shape.
  void KeepOwnRows(const Rows& batch, Replica replica, StepPlan& plan,
                   uint64_t first_row = 0) const {
    for (const PadRule& pad : order_.pads) {
      uint32_t length = pad.length;
      if (length == 0) {
        for (size_t row = 0; row < batch.size(); ++row)
          length = std::max(length, (*pad.lengths)[batch[row][0]]);
        length = DivideRoundingUp(length, pad.multiple) * pad.multiple;
      }
      plan.padded_lengths.push_back(length);
    }
    plan.KeepRowsOf(replica, batch, first_row);
  }

  static Rows& Cleared(Rows& rows) {
    rows.Clear();
    return rows;
  }

  const BatchedOrder& order_;
  const Node& root_;
  uint64_t seed_;
};

}  // namespace

std::unique_ptr<Planner> MakeBatchPlanner(const BatchedOrder& order,
                                          uint64_t seed) {
  return std::make_unique<BatchPlanner>(order, seed);
}

}  // namespace isofeed::internal
