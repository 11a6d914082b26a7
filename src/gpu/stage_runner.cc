#include "src/gpu/stage_runner.h"

#include "src/base/status.h"
#include "src/gpu/image_kernels.h"

namespace isofeed::internal {

namespace {

cudaError_t LaunchStep(const DeviceLaunch& launch, cudaStream_t stream) {
  switch (launch.program) {
    case DeviceProgram::kImage:
      return LaunchImageStep(launch, stream);
  }
  return cudaErrorInvalidValue;
}

absl::Status CreateEvent(cudaEvent_t& event) {
  return CudaStatus(cudaEventCreateWithFlags(&event, cudaEventDisableTiming),
                    "create an event");
}

}  // namespace

absl::StatusOr<std::unique_ptr<StageRunner>> StageRunner::Create(
    size_t workspace_bytes) {
  std::unique_ptr<StageRunner> runner(new StageRunner);
  ISOFEED_RETURN_IF_ERROR(runner->workspace_.Reserve(workspace_bytes));
  ISOFEED_RETURN_IF_ERROR(
      CudaStatus(LoadImageKernels(), "load isofeed's image kernels"));
  // These kernels are long, so they must never go ahead of the trainer's.
  int lowest = 0;
  int highest = 0;
  ISOFEED_RETURN_IF_ERROR(CudaStatus(
      cudaDeviceGetStreamPriorityRange(&lowest, &highest), "create a stream"));
  ISOFEED_RETURN_IF_ERROR(
      CudaStatus(cudaStreamCreateWithPriority(&runner->stream_,
                                              cudaStreamNonBlocking, lowest),
                 "create a stream"));
  ISOFEED_RETURN_IF_ERROR(CreateEvent(runner->hand_over_));
  for (cudaEvent_t& event : runner->releases_)
    ISOFEED_RETURN_IF_ERROR(CreateEvent(event));
  return runner;
}

StageRunner::~StageRunner() {
  for (cudaEvent_t event : releases_) {
    if (event != nullptr) cudaEventDestroy(event);
  }
  if (hand_over_ != nullptr) cudaEventDestroy(hand_over_);
  if (stream_ != nullptr) cudaStreamDestroy(stream_);
  workspace_.Free();
}

cudaError_t StageRunner::HandOver(cudaStream_t first, cudaStream_t next) {
  const cudaError_t error = cudaEventRecord(hand_over_, first);
  return error != cudaSuccess ? error : cudaStreamWaitEvent(next, hand_over_);
}

absl::Status StageRunner::Enqueue(const StageWork& work, cudaStream_t stream) {
  // The copies stay on the caller's stream, where they overlap the kernels of
  // the batch before.
  cudaError_t error = cudaMemcpyAsync(work.device, work.pinned, work.sent_bytes,
                                      cudaMemcpyHostToDevice, stream);
  if (error == cudaSuccess) error = HandOver(stream, stream_);
  for (const DeviceLaunch& launch : work.launches) {
    if (error == cudaSuccess) error = LaunchStep(launch, stream_);
  }
  if (error == cudaSuccess) error = HandOver(stream_, stream);
  if (error == cudaSuccess)
    error = cudaMemcpyAsync(work.pinned, work.device, work.answer_bytes,
                            cudaMemcpyDeviceToHost, stream);
  return CudaStatus(error, "decode a batch");
}

cudaError_t StageRunner::NoteRelease(cudaStream_t trainer) {
  const std::lock_guard lock(mutex_);
  return cudaEventRecord(releases_[release_count_++ % releases_.size()],
                         trainer);
}

bool StageRunner::TrainerHasQueued(size_t batches) {
  const std::lock_guard lock(mutex_);
  return batches <= std::min(release_count_, releases_.size()) &&
         IsPending(releases_[(release_count_ - batches) % releases_.size()]);
}

}  // namespace isofeed::internal
