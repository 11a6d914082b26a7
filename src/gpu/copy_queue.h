#ifndef ISOFEED_SRC_GPU_COPY_QUEUE_H_
#define ISOFEED_SRC_GPU_COPY_QUEUE_H_

#include <array>
#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "src/deliver/device_rows.h"
#include "src/gpu/constants.h"
#include "src/gpu/gather_kernel.h"
#include "src/gpu/kernels.h"
#include "src/gpu/mix_kernel.h"
#include "src/gpu/stage_runner.h"

namespace isofeed::internal {

// Marks the end of some transfers that were sent together.
struct Arrival {
  cudaEvent_t event = nullptr;
  // Why they could not be sent.
  absl::Status status;
  // The transfers that point here.
  std::atomic<int> users = 0;
  // These two spare all but the first transfer a call of CUDA.
  std::atomic<bool> reached = false;
  std::atomic<bool> trainer_waits = false;
};

// What takes one slice from its pinned buffer to its tensors.
struct Transfer {
  // The device buffer is free once these have happened.
  std::vector<cudaEvent_t> after;
  const std::byte* from = nullptr;
  std::byte* to = nullptr;
  size_t copied_bytes = 0;
  // The parts of those bytes that are left out, because `stages` makes them.
  std::vector<DeviceRows::ByteRange> unwritten;
  StageWork stages;
  std::vector<GatherJob> gathers;
  std::vector<ConvertJob> jobs;
  std::vector<MixJob> mixes;
  // If there are any, their sum replaces the first bytes of `checksum`, by way
  // of `sums` on the device.
  std::vector<HashJob> hashes;
  uint64_t* sums = nullptr;
  std::byte* checksum = nullptr;

  // From Add until Retire.
  bool active = false;
  // Null until it is sent.
  std::atomic<Arrival*> arrival = nullptr;
};

// Sends one replica's transfers. A call of CUDA takes longer than a small batch
// does, so small ones wait for company, and share a launch and an event.
// Thread-safe, but each transfer belongs to one thread at a time. Calls that
// take a transfer or return a status require a Gpu::Scope.
class CopyQueue {
 public:
  static absl::StatusOr<std::shared_ptr<CopyQueue>> Create(
      std::shared_ptr<const GpuConstants> constants, cudaStream_t trainer);
  ~CopyQueue();

  const GpuConstants& constants() const { return *constants_; }

  // Call it before any transfer is added, if some will have stages.
  absl::Status AddStageRunner(size_t workspace_bytes);
  // Null without that call.
  StageRunner* stage_runner() const { return stage_runner_.get(); }

  // Whether every thread that passes `stream` means the trainer's.
  bool IsTrainers(cudaStream_t stream) const {
    return stream == trainer_ && stream != cudaStreamPerThread;
  }

  // Each owner of a transfer joins before it adds it, and leaves after.
  absl::Status Join();
  void Leave() { --members_; }

  void Add(Transfer& transfer);
  // Sends an active transfer now, if it is still waiting.
  Arrival& Send(Transfer& transfer);
  // Waits for an active transfer to end, after which it may be changed.
  absl::Status Retire(Transfer& transfer);

 private:
  CopyQueue(std::shared_ptr<const GpuConstants> constants, cudaStream_t trainer)
      : constants_(std::move(constants)), trainer_(trainer) {}

  // These require send_mutex_.
  void SendWaiting();
  void SendGroup();
  absl::Status EnqueueGroup(cudaStream_t stream, cudaEvent_t end);

  const std::shared_ptr<const GpuConstants> constants_;
  cudaStream_t trainer_;
  std::unique_ptr<StageRunner> stage_runner_;
  std::atomic<size_t> members_ = 0;

  std::mutex waiting_mutex_;
  std::vector<Transfer*> waiting_ ABSL_GUARDED_BY(waiting_mutex_);
  size_t waiting_bytes_ ABSL_GUARDED_BY(waiting_mutex_) = 0;

  std::mutex send_mutex_;
  // Groups take turns, so that one's kernel overlaps the next one's copies.
  // Create makes the streams without the lock, and they never change.
  std::array<cudaStream_t, 2> streams_ = {};
  size_t groups_sent_ ABSL_GUARDED_BY(send_mutex_) = 0;
  // One for each member, so one is always free for a transfer not yet sent.
  std::deque<Arrival> arrivals_ ABSL_GUARDED_BY(send_mutex_);
  std::vector<Transfer*> group_ ABSL_GUARDED_BY(send_mutex_);
  std::vector<ConvertJob> jobs_ ABSL_GUARDED_BY(send_mutex_);
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_GPU_COPY_QUEUE_H_
