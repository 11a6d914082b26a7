#include "src/replay/recorded_steps.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "src/base/status.h"
#include "src/order/skipped_steps.h"

namespace isofeed::internal {

namespace {

class RecordedSteps final : public Steps {
 public:
  RecordedSteps(std::shared_ptr<const RecordingFile> file,
                const BatchedOrder& order, const RunBounds& bounds,
                Replica replica)
      : file_(std::move(file)),
        order_(order),
        replica_(replica),
        max_steps_(bounds.max_steps) {
    const auto& chunks = file_->chunks();
    Position start = bounds.start;
    const SkippedSteps skipped(bounds.skipped);
    // An epoch's last steps may have been skipped, so its length beats theirs.
    const uint64_t epoch_steps =
        MakeBatchPlanner(order, 0)->steps_per_epoch().value_or(0);
    for (size_t i = 0;
         i < chunks.size() && chunks[i].frame.epoch < bounds.end_epoch; ++i) {
      const Frame& frame = chunks[i].frame;
      const uint64_t end = frame.step + frame.steps;
      if (frame.epoch < start.epoch) continue;
      AddStretches(i,
                   frame.epoch == start.epoch ? std::max(frame.step, start.step)
                                              : frame.step,
                   end, skipped);
      const bool ends_epoch =
          i + 1 < chunks.size() && chunks[i + 1].frame.epoch != frame.epoch;
      const uint64_t length = std::max(end, epoch_steps);
      if (ends_epoch && frame.epoch == start.epoch && start.step > length)
        start = {start.epoch + 1, start.step - length};
    }
    cut_short_ =
        !file_->complete() &&
        (chunks.empty() || chunks.back().frame.epoch < bounds.end_epoch);
  }

  bool sequential() const override { return false; }

  std::optional<uint64_t> KnownCount() const override {
    return std::min(count_, max_steps_);
  }

  absl::StatusOr<bool> Plan(uint64_t number, Workspace& own,
                            StepPlan& plan) override {
    if (number >= max_steps_) return false;
    if (number >= count_) {
      if (cut_short_) return file_->IncompleteError();
      return false;
    }
    const Stretch& stretch =
        *(std::partition_point(
              stretches_.begin(), stretches_.end(),
              [&](const Stretch& other) { return other.number <= number; }) -
          1);
    if (own.replay_cache == nullptr)
      own.replay_cache = std::make_shared<Cache>();
    Cache& cache = *static_cast<Cache*>(own.replay_cache.get());
    if (cache.chunk != stretch.chunk) {
      cache.chunk = SIZE_MAX;
      ISOFEED_RETURN_IF_ERROR(file_->ReadChunk(stretch.chunk, cache.reader));
      cache.chunk = stretch.chunk;
    }

    const Frame& frame = file_->chunks()[stretch.chunk].frame;
    plan.epoch = frame.epoch;
    plan.step = stretch.step + (number - stretch.number);
    plan.position = order_.PositionOf({plan.epoch, plan.step});
    ISOFEED_RETURN_IF_ERROR(
        ReadStep(cache.reader, plan.step - frame.step, plan));
    return true;
  }

 private:
  // Consecutive steps of one chunk, from `step`, which is the run's `number`.
  struct Stretch {
    uint64_t number;
    size_t chunk;
    uint64_t step;
  };

  struct Cache {
    size_t chunk = SIZE_MAX;
    ChunkReader reader;
  };

  void AddStretches(size_t chunk, uint64_t begin, uint64_t end,
                    const SkippedSteps& skipped) {
    while (begin < end) {
      const StepRange* const skip =
          skipped.Next({file_->chunks()[chunk].frame.epoch, begin});
      const uint64_t stop =
          skip != nullptr ? std::clamp(skip->begin, begin, end) : end;
      if (stop > begin) stretches_.push_back({count_, chunk, begin});
      count_ += stop - begin;
      begin = skip != nullptr ? skip->end : end;
    }
  }

  absl::Status ReadStep(const ChunkReader& reader, size_t index,
                        StepPlan& plan) const {
    reader.ReadShape(index, plan);
    if (plan.batch_size == 0 || plan.batch_size > order_.batch_size ||
        plan.padded_lengths.size() != order_.pads.size())
      return Damaged(file_->path(), ": the recording is damaged: step ",
                     plan.step,
                     " does not fit the batch stage; use another copy");
    const RowRange wanted = plan.ValidRowsOf(replica_);
    const RowRange stored = reader.StoredRows(index);
    if (wanted.size() > 0 &&
        (wanted.begin < stored.begin || wanted.end > stored.end)) {
      return Refused(
          file_->path(), ": step ", plan.step, " needs rows [", wanted.begin,
          ", ", wanted.end, "), but one replica's recording holds only [",
          stored.begin, ", ", stored.end,
          "); merge the replicas' recordings, or replay as that replica");
    }
    if (!order_.pairs_rows || wanted.size() == 0) {
      reader.ReadRows(index, wanted, plan);
      return file_->CheckPlan(plan);
    }
    // A partner that the recording lacks is an error only if it is to be
    // loaded.
    const RowRange paired = plan.PairedRowsOf(replica_);
    reader.ReadRows(index,
                    {std::max(paired.begin, stored.begin),
                     std::min(paired.end, stored.end)},
                    plan);
    ISOFEED_RETURN_IF_ERROR(file_->CheckPlan(plan));
    plan.KeepRowsOf(replica_, Rows(plan.rows), plan.first_row);
    return absl::OkStatus();
  }

  std::shared_ptr<const RecordingFile> file_;
  const BatchedOrder& order_;
  Replica replica_;
  uint64_t max_steps_;
  std::vector<Stretch> stretches_;
  uint64_t count_ = 0;
  bool cut_short_ = false;
};

}  // namespace

std::unique_ptr<Steps> MakeRecordedSteps(
    std::shared_ptr<const RecordingFile> file, const BatchedOrder& order,
    const RunBounds& bounds, Replica replica) {
  return std::make_unique<RecordedSteps>(std::move(file), order, bounds,
                                         replica);
}

}  // namespace isofeed::internal
