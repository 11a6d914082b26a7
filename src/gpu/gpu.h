#ifndef ISOFEED_SRC_GPU_GPU_H_
#define ISOFEED_SRC_GPU_GPU_H_

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>

#include "absl/status/statusor.h"

namespace isofeed::internal {

// An error that says what was being done, or OK.
absl::Status CudaStatus(cudaError_t error, const char* doing);

// Whether the GPU has yet to reach an event. False if it has failed.
bool IsPending(cudaEvent_t event);

// One GPU's primary context, which the trainer's runtime uses too.
class Gpu {
 public:
  static absl::StatusOr<std::shared_ptr<const Gpu>> Open(int index);

  // Makes this GPU current on this thread, and lets the thread call CUDA while
  // another captures a graph. It restores the context and not the device
  // number, because cudaSetDevice(0) would create a context on GPU 0.
  class Scope {
   public:
    explicit Scope(const Gpu& gpu);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    CUcontext previous_ = nullptr;
    bool switched_;
    cudaStreamCaptureMode capture_mode_ = cudaStreamCaptureModeRelaxed;
  };

  // Fails unless the stream belongs to this GPU. Requires a Scope.
  absl::Status CheckStream(cudaStream_t stream) const;

 private:
  Gpu(int index, CUcontext context) : index_(index), context_(context) {}

  int index_;
  CUcontext context_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_GPU_GPU_H_
