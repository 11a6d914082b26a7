#ifndef ISOFEED_SRC_DELIVER_FILLER_H_
#define ISOFEED_SRC_DELIVER_FILLER_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "isofeed/pipeline/iterator.h"
#include "src/deliver/chunk_loader.h"
#include "src/deliver/device_share.h"
#include "src/deliver/look_ahead.h"
#include "src/order/steps.h"

namespace isofeed::internal {

// The memory that a thread uses to plan and load. It is kept from task to task.
struct WorkerScratch {
  Workspace workspace;
  LoadContext context;
  Arena arena;
};

struct FillerOptions {
  uint64_t seed = 0;
  Replica replica = {};
  // One device for each replica of this process. Either all are GPUs, or all
  // are the host.
  std::vector<Device> devices = {};
  // If false, steps are planned but their features are not loaded.
  bool load_payloads = true;
  Checksums checksums = Checksums::kOrder;
  // Budgets for the source memory that a GPU gathers rows from: by keeping a
  // copy of it, and by reading it where it lies, pinned, on the host.
  uint64_t resident_bytes = 0;
  uint64_t pinned_source_bytes = 0;
  MaskedRecords masked = {};
  DecodeOn decode_on = DecodeOn::kAuto;
  // Null unless the stages are timed.
  std::shared_ptr<StageTotals> stage_totals = {};
};

// Does the work on a slot: Plan, then Open, then Load for all its rows in any
// chunks, then Finish, and then Settle until the slot's verdict is kSettled.
// The ring decides when and on which thread. These methods return no errors,
// but leave them in the slot.
class Filler {
 public:
  static absl::StatusOr<std::unique_ptr<Filler>> Create(
      std::shared_ptr<const CompiledPipeline> pipeline,
      std::unique_ptr<Steps> steps, FillerOptions options);

  // Starts fetching the remote data of `steps`, which must give the same steps
  // as those that the filler was made with. Call it before any slot is filled.
  void StartLookAhead(std::unique_ptr<Steps> steps);
  // If true, loading may wait for a network for any length of time.
  bool is_remote() const { return look_ahead_ != nullptr; }

  const BatchFormat& format() const { return *format_; }
  bool uses_gpu() const { return options_.devices[0].is_cuda(); }

  // If true, call Plan for one step after another.
  bool sequential() const { return steps_->sequential(); }

  // About how much memory a slot takes.
  size_t SlotBytes() const;
  absl::StatusOr<std::unique_ptr<Slot>> NewSlot() const;

  // Plans step slot.number.
  void Plan(Slot& slot, WorkerScratch& scratch) const;
  // Readies the buffers, and returns how many rows there are to load. That is 0
  // if the slot is past the end or has failed.
  size_t Open(Slot& slot, WorkerScratch& scratch) const;
  // Loads rows [begin, end) of slot.plan.rows. Threads may load different rows
  // of one slot at once. A `shortfall` above 0 says that the CPU is behind, so
  // that rows may be left to the device (see DeviceShare::TakesRows).
  void Load(Slot& slot, size_t begin, size_t end, int shortfall,
            WorkerScratch& scratch) const;
  // Once all rows are loaded: checks their errors, gathers the ragged features,
  // and submits each slice to its device. If the step must first be loaded
  // again, it submits nothing and sets the verdict to kReload.
  void Finish(Slot& slot) const;
  // Requires a verdict other than kSettled. Updates the verdict if the device
  // has answered, and waits for that answer if `wait` is set. If the step must
  // be loaded again, it opens the slot anew and returns how many rows there are
  // to load. Otherwise it returns 0.
  size_t Settle(Slot& slot, bool wait) const;

 private:
  Filler(std::shared_ptr<const CompiledPipeline> pipeline,
         std::unique_ptr<Steps> steps, FillerOptions options,
         BatchFormat format, ResidentImage resident);

  Replica LocalReplica(size_t slice) const;
  size_t OpenBuffers(Slot& slot) const;
  absl::Status OpenSlice(BatchSlice& slice) const;
  absl::Status LoadRows(Slot& slot, size_t begin, size_t end, int shortfall,
                        WorkerScratch& scratch) const;
  bool NeedsCpuVerdicts(Slot& slot) const;

  std::shared_ptr<const CompiledPipeline> pipeline_;
  std::unique_ptr<Steps> steps_;
  FillerOptions options_;
  std::shared_ptr<const BatchFormat> format_;
  bool has_ragged_;
  ResidentImage resident_;
  ChunkLoader chunks_;
  // For each source, the features that loading takes from it.
  std::vector<FeatureSet> needed_features_;
  // One route for each slice of a slot.
  std::vector<std::unique_ptr<DeviceRoute>> routes_;
  // Null unless the format has device columns.
  std::unique_ptr<DeviceShare> device_share_;
  // Null unless a source is remote.
  std::unique_ptr<LookAhead> look_ahead_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_DELIVER_FILLER_H_
