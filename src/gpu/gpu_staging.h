#ifndef ISOFEED_SRC_GPU_GPU_STAGING_H_
#define ISOFEED_SRC_GPU_GPU_STAGING_H_

#include <memory>
#include <mutex>
#include <vector>

#include "src/deliver/staging.h"
#include "src/gpu/copy_queue.h"

namespace isofeed::internal {

// A pinned buffer and a device buffer. Events order them in both directions:
// consumers wait for a transfer, and the next transfer waits for the consumers.
class GpuStaging final : public Staging {
 public:
  static absl::StatusOr<std::unique_ptr<Staging>> Create(
      std::shared_ptr<CopyQueue> queue);
  ~GpuStaging() override;

  absl::Status Acquire() override;
  absl::StatusOr<std::byte*> Reserve(const BatchSlice& slice,
                                     size_t keep) override;
  absl::StatusOr<absl::Span<std::byte>> ReserveJobs(size_t bytes) override;
  absl::Status Submit(BatchSlice& slice) override;
  absl::StatusOr<bool> HasAnswered(bool wait) override;
  absl::Status UseOn(CUstream_st* stream) override;
  void Release() override;
  absl::Status Copy(void* to, const void* from, size_t bytes,
                    CUstream_st* stream) override;

 private:
  struct Consumer {
    cudaStream_t stream;
    // Recorded when the batch is released.
    cudaEvent_t done;
  };

  explicit GpuStaging(std::shared_ptr<CopyQueue> queue)
      : queue_(std::move(queue)), gpu_(queue_->constants().gpu()) {}

  absl::Status AddConsumer();
  absl::Status WaitForConsumers() const;
  void PlanCopy(BatchSlice& slice);
  void PlanStages(BatchSlice& slice);
  void PlanMixes(const BatchSlice& slice);
  void PlanHashes(const BatchSlice& slice);

  std::shared_ptr<CopyQueue> queue_;
  const Gpu& gpu_;
  GpuBuffer pinned_{GpuBuffer::Kind::kPinned};
  // A copy of the pinned bytes, then the kernel's outputs, then checksum
  // sums.
  GpuBuffer device_{GpuBuffer::Kind::kDevice};
  // The jobs of the device stages, and their copy.
  GpuBuffer pinned_jobs_{GpuBuffer::Kind::kPinned};
  GpuBuffer device_jobs_{GpuBuffer::Kind::kDevice};
  Transfer transfer_;

  // Guards `consumers_` and `consumer_count_` in UseOn, which any thread may
  // call while the batch is leased. The other methods use them without the
  // lock, as they run only when nobody holds the batch.
  std::mutex mutex_;
  std::vector<Consumer> consumers_;
  size_t consumer_count_ = 0;
  // A failure to release, which the next use reports.
  absl::Status status_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_GPU_GPU_STAGING_H_
