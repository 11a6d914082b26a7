#include "src/gpu/copy_queue.h"

#include <algorithm>

#include "isofeed/pipeline/checksum.h"
#include "src/base/spin.h"
#include "src/base/status.h"
#include "src/deliver/trace.h"

namespace isofeed::internal {

namespace {

// This much takes longer to cross the bus than to send.
constexpr size_t kGroupBytes = size_t{2} << 20;
constexpr size_t kGroupTransfers = 8;

std::unique_lock<std::mutex> Locked(std::mutex& mutex) {
  std::unique_lock lock(mutex, std::defer_lock);
  LockSoon(lock);
  return lock;
}

cudaError_t EnqueueCopy(const Transfer& transfer, cudaStream_t stream) {
  const auto copy = [&](size_t begin, size_t end) {
    return begin == end
               ? cudaSuccess
               : cudaMemcpyAsync(transfer.to + begin, transfer.from + begin,
                                 end - begin, cudaMemcpyHostToDevice, stream);
  };
  size_t next = 0;
  for (const auto [begin, end] : transfer.unwritten) {
    if (const cudaError_t error = copy(next, begin); error != cudaSuccess)
      return error;
    next = end;
  }
  return copy(next, transfer.copied_bytes);
}

cudaError_t EnqueueHashes(const Transfer& transfer, cudaStream_t stream) {
  if (transfer.hashes.empty()) return cudaSuccess;
  cudaError_t error =
      cudaMemsetAsync(transfer.sums, 0, sizeof(Checksum), stream);
  for (const HashJob& job : transfer.hashes) {
    if (error == cudaSuccess) error = LaunchHash(job, transfer.sums, stream);
  }
  if (error != cudaSuccess) return error;
  return cudaMemcpyAsync(transfer.checksum, transfer.sums, sizeof(Checksum),
                         cudaMemcpyDeviceToHost, stream);
}

}  // namespace

absl::StatusOr<std::shared_ptr<CopyQueue>> CopyQueue::Create(
    std::shared_ptr<const GpuConstants> constants, cudaStream_t trainer) {
  ISOFEED_RETURN_IF_ERROR(constants->gpu().CheckStream(trainer));
  std::shared_ptr<CopyQueue> queue(
      new CopyQueue(std::move(constants), trainer));
  // The short conversion kernels must not queue behind the trainer's.
  int lowest = 0;
  int highest = 0;
  ISOFEED_RETURN_IF_ERROR(CudaStatus(
      cudaDeviceGetStreamPriorityRange(&lowest, &highest), "create a stream"));
  for (cudaStream_t& stream : queue->streams_) {
    ISOFEED_RETURN_IF_ERROR(CudaStatus(
        cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, highest),
        "create a stream"));
  }
  return queue;
}

CopyQueue::~CopyQueue() {
  const Gpu::Scope scope(constants_->gpu());
  stage_runner_.reset();
  for (const Arrival& arrival : arrivals_) cudaEventDestroy(arrival.event);
  for (cudaStream_t stream : streams_) {
    if (stream != nullptr) cudaStreamDestroy(stream);
  }
}

absl::Status CopyQueue::AddStageRunner(size_t workspace_bytes) {
  ISOFEED_ASSIGN_OR_RETURN(stage_runner_, StageRunner::Create(workspace_bytes));
  return absl::OkStatus();
}

absl::Status CopyQueue::Join() {
  const auto lock = Locked(send_mutex_);
  if (++members_ <= arrivals_.size()) return absl::OkStatus();
  // Blocking, so that a pipeline that waits for the GPU burns no CPU.
  cudaEvent_t event = nullptr;
  ISOFEED_RETURN_IF_ERROR(
      CudaStatus(cudaEventCreateWithFlags(
                     &event, cudaEventDisableTiming | cudaEventBlockingSync),
                 "create an event"));
  arrivals_.emplace_back().event = event;
  return absl::OkStatus();
}

void CopyQueue::Add(Transfer& transfer) {
  transfer.active = true;
  size_t bytes = transfer.copied_bytes;
  for (const GatherJob& job : transfer.gathers)
    bytes += job.rows * job.row_bytes;
  if (bytes >= kGroupBytes / 2 || !transfer.hashes.empty() ||
      !transfer.stages.launches.empty()) {
    const auto lock = Locked(send_mutex_);
    group_.push_back(&transfer);
    return SendGroup();
  }
  // At most a quarter of the ring waits, so a trainer that is not starved finds
  // its batch sent long before.
  const size_t enough = std::clamp<size_t>(members_ / 4, 1, kGroupTransfers);
  {
    const auto lock = Locked(waiting_mutex_);
    waiting_.push_back(&transfer);
    waiting_bytes_ += bytes;
    if (waiting_.size() < enough && waiting_bytes_ < kGroupBytes) return;
  }
  // If another thread is sending, the next to come will take these along.
  if (const std::unique_lock lock(send_mutex_, std::try_to_lock); lock)
    SendWaiting();
}

Arrival& CopyQueue::Send(Transfer& transfer) {
  constexpr int kMostSpins = 2000;
  std::unique_lock lock(send_mutex_, std::defer_lock);
  // Whoever holds the lock is probably sending this very transfer.
  for (int spins = 0; transfer.arrival == nullptr; ++spins) {
    if (lock) {
      SendWaiting();
    } else if (spins == kMostSpins) {
      lock.lock();
    } else if (spins % 16 != 0 || !lock.try_lock()) {
      CpuRelax();
    }
  }
  return *transfer.arrival;
}

absl::Status CopyQueue::Retire(Transfer& transfer) {
  Arrival& arrival = Send(transfer);
  absl::Status status = arrival.status;
  if (status.ok() && !arrival.reached) {
    status = CudaStatus(cudaEventSynchronize(arrival.event), "finish a copy");
    arrival.reached = status.ok();
  }
  transfer.active = false;
  transfer.arrival = nullptr;
  --arrival.users;
  return status;
}

void CopyQueue::SendWaiting() {
  {
    const auto lock = Locked(waiting_mutex_);
    group_.swap(waiting_);
    waiting_bytes_ = 0;
  }
  if (!group_.empty()) SendGroup();
}

void CopyQueue::SendGroup() {
  const TraceRange trace("isofeed send");
  Arrival& arrival =
      *std::find_if(arrivals_.begin(), arrivals_.end(),
                    [](const Arrival& other) { return other.users == 0; });
  arrival.users = group_.size();
  arrival.reached = arrival.trainer_waits = false;
  arrival.status =
      EnqueueGroup(streams_[groups_sent_++ % streams_.size()], arrival.event);
  for (Transfer* transfer : group_) {
    transfer->after.clear();
    transfer->arrival = &arrival;
  }
  group_.clear();
}

absl::Status CopyQueue::EnqueueGroup(cudaStream_t stream, cudaEvent_t end) {
  jobs_.clear();
  for (const Transfer* transfer : group_) {
    for (cudaEvent_t event : transfer->after) {
      ISOFEED_RETURN_IF_ERROR(CudaStatus(cudaStreamWaitEvent(stream, event),
                                         "wait for the trainer's stream"));
    }
    jobs_.insert(jobs_.end(), transfer->jobs.begin(), transfer->jobs.end());
  }
  for (const Transfer* transfer : group_) {
    ISOFEED_RETURN_IF_ERROR(
        CudaStatus(EnqueueCopy(*transfer, stream), "copy a batch"));
    for (const GatherJob& job : transfer->gathers)
      ISOFEED_RETURN_IF_ERROR(
          CudaStatus(LaunchGather(job, stream), "gather a batch"));
    if (!transfer->stages.launches.empty())
      ISOFEED_RETURN_IF_ERROR(stage_runner_->Enqueue(transfer->stages, stream));
  }
  ISOFEED_RETURN_IF_ERROR(CudaStatus(
      LaunchConvert(jobs_.data(), jobs_.size(), stream), "convert a batch"));
  for (const Transfer* transfer : group_) {
    for (const MixJob& job : transfer->mixes)
      ISOFEED_RETURN_IF_ERROR(
          CudaStatus(LaunchMix(job, stream), "mix a batch"));
    ISOFEED_RETURN_IF_ERROR(
        CudaStatus(EnqueueHashes(*transfer, stream), "hash a batch"));
  }
  return CudaStatus(cudaEventRecord(end, stream), "record an event");
}

}  // namespace isofeed::internal
