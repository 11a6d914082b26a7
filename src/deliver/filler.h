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

// What one loading thread keeps between tasks.
struct WorkerScratch {
  Workspace workspace;
  LoadContext context;
  Arena arena;
};

struct FillerOptions {
  uint64_t seed = 0;
  Replica replica = {};
  // One for each replica of this process: all GPUs, or all the host.
  std::vector<Device> devices = {};
  bool load_payloads = true;
  Checksums checksums = Checksums::kOrder;
  uint64_t resident_bytes = 0;
  uint64_t pinned_source_bytes = 0;
  MaskedRecords masked = {};
  DecodeOn decode_on = DecodeOn::kAuto;
  // Null unless the stages are timed.
  std::shared_ptr<StageTotals> stage_totals = {};
};

// Does the work on a slot: Open, then Load for all its rows in any chunks, then
// Finish, and then Settle if rows were left to the device. The ring decides
// when and on which thread. Errors stay in the slot.
class Filler {
 public:
  static absl::StatusOr<std::unique_ptr<Filler>> Create(
      std::shared_ptr<const CompiledPipeline> pipeline,
      std::unique_ptr<Steps> steps, FillerOptions options);

  // Starts fetching the remote data of `steps`, which must be the same steps as
  // the filler's own. Call it before any slot is filled.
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
  // Readies the buffers, and returns how many rows there are to load.
  size_t Open(Slot& slot, WorkerScratch& scratch) const;
  // For `shortfall`, see DeviceShare::TakesRows.
  void Load(Slot& slot, size_t begin, size_t end, int shortfall,
            WorkerScratch& scratch) const;
  void Finish(Slot& slot) const;
  // Updates the slot's verdict, if the device has answered or `wait` is set. If
  // the step must be loaded again, it opens the slot anew and returns how many
  // rows there are to load. Otherwise it returns 0.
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
  std::vector<FeatureSet> needed_features_;
  std::vector<std::unique_ptr<DeviceRoute>> routes_;
  // Null unless the format has device columns.
  std::unique_ptr<DeviceShare> device_share_;
  // Null unless a source is remote.
  std::unique_ptr<LookAhead> look_ahead_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_DELIVER_FILLER_H_
