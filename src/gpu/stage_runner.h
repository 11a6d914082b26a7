#ifndef ISOFEED_SRC_GPU_STAGE_RUNNER_H_
#define ISOFEED_SRC_GPU_STAGE_RUNNER_H_

#include <array>
#include <cstddef>
#include <memory>
#include <mutex>

#include "absl/base/thread_annotations.h"
#include "absl/types/span.h"
#include "src/gpu/buffer.h"
#include "src/gpu/gpu.h"
#include "src/load/device_task.h"

namespace isofeed::internal {

// The jobs of one slice, on their way through a GPU.
struct StageWork {
  std::byte* pinned = nullptr;
  std::byte* device = nullptr;
  // The start of the job buffer goes to the GPU, and a shorter one comes back.
  size_t sent_bytes = 0;
  size_t answer_bytes = 0;
  absl::Span<const DeviceLaunch> launches = {};
};

// Runs one replica's device stages. They take turns on one stream, and so share
// one workspace. Every call requires a Gpu::Scope.
class StageRunner {
 public:
  static absl::StatusOr<std::unique_ptr<StageRunner>> Create(
      size_t workspace_bytes);
  ~StageRunner();

  std::byte* workspace() const { return workspace_.data(); }

  // Runs the work as if it had been queued on `stream`. Not thread-safe.
  absl::Status Enqueue(const StageWork& work, cudaStream_t stream);

  // These two follow how far the trainer's stream lags behind its host thread.
  // Thread-safe.
  cudaError_t NoteRelease(cudaStream_t trainer);
  bool TrainerHasQueued(size_t batches);

 private:
  StageRunner() = default;

  // Makes `next` wait for what `first` holds now.
  cudaError_t HandOver(cudaStream_t first, cudaStream_t next);

  GpuBuffer workspace_{GpuBuffer::Kind::kDevice};
  cudaStream_t stream_ = nullptr;
  cudaEvent_t hand_over_ = nullptr;

  std::mutex mutex_;
  // Where the trainer released its last few batches. Create makes the events
  // without the lock, and they are recorded and queried with it.
  std::array<cudaEvent_t, 4> releases_ = {};
  size_t release_count_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_GPU_STAGE_RUNNER_H_
