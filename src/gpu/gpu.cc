#include "src/gpu/gpu.h"

#include <dlfcn.h>

#include <algorithm>

#include "src/base/status.h"

namespace isofeed {

int CudaDeviceCount() {
  int count = 0;
  return cudaGetDeviceCount(&count) == cudaSuccess ? count : 0;
}

namespace internal {
namespace {

// Looked up at run time, so that a CUDA build also starts without a driver.
struct Driver {
  template <typename Function>
  Function Find(const char* name) const {
    return reinterpret_cast<Function>(dlsym(library, name));
  }

  void* library = dlopen("libcuda.so.1", RTLD_NOW);
  decltype(&cuDeviceGet) get_device = Find<decltype(get_device)>("cuDeviceGet");
  decltype(&cuDevicePrimaryCtxRetain) retain =
      Find<decltype(retain)>("cuDevicePrimaryCtxRetain");
  decltype(&cuCtxGetCurrent) get_context =
      Find<decltype(get_context)>("cuCtxGetCurrent");
  decltype(&cuCtxSetCurrent) set_context =
      Find<decltype(set_context)>("cuCtxSetCurrent");
  CUresult (*stream_context)(CUstream, CUcontext*) =
      Find<decltype(stream_context)>("cuStreamGetCtx");
};

// Requires that the runtime has found a GPU.
const Driver& TheDriver() {
  static const Driver driver;
  return driver;
}

}  // namespace

absl::Status CudaStatus(cudaError_t error, const char* doing) {
  if (error == cudaSuccess) return absl::OkStatus();
  cudaGetLastError();  // The trainer's own next check must not find it.
  return absl::InternalError(
      absl::StrCat("CUDA failed to ", doing, ": ", cudaGetErrorString(error)));
}

bool IsPending(cudaEvent_t event) {
  if (cudaEventQuery(event) != cudaErrorNotReady) return false;
  if (cudaPeekAtLastError() == cudaErrorNotReady) cudaGetLastError();
  return true;
}

absl::StatusOr<std::shared_ptr<const Gpu>> Gpu::Open(int index) {
  int count = 0;
  if (const cudaError_t error = cudaGetDeviceCount(&count);
      error != cudaSuccess) {
    return Refused(
        "cannot use GPU ", index, ": ", cudaGetErrorString(error),
        "; check nvidia-smi and CUDA_VISIBLE_DEVICES, or deliver to the host");
  }
  if (index < 0 || index >= count)
    return Refused("cannot use GPU ", index, ": this process sees ", count,
                   "; use 0 to ", count - 1);
  CUdevice device = 0;
  CUcontext context = nullptr;
  // Never released: the runtime keeps it for the life of the process too.
  CUresult result = TheDriver().get_device(&device, index);
  if (result == CUDA_SUCCESS) result = TheDriver().retain(&context, device);
  if (result != CUDA_SUCCESS)
    return Refused("cannot use GPU ", index, ": the driver gave error ", result,
                   "; check nvidia-smi for free memory and the compute mode");
  return std::shared_ptr<const Gpu>(new Gpu(index, context));
}

Gpu::Scope::Scope(const Gpu& gpu) {
  TheDriver().get_context(&previous_);
  switched_ = previous_ != gpu.context_;
  if (switched_) TheDriver().set_context(gpu.context_);
  cudaThreadExchangeStreamCaptureMode(&capture_mode_);
}

Gpu::Scope::~Scope() {
  cudaThreadExchangeStreamCaptureMode(&capture_mode_);
  if (switched_) TheDriver().set_context(previous_);
}

absl::Status Gpu::CheckStream(cudaStream_t stream) const {
  CUcontext context = nullptr;
  if (TheDriver().stream_context(stream, &context) == CUDA_SUCCESS &&
      context == context_)
    return absl::OkStatus();
  return Invalid("the stream does not belong to GPU ", index_,
                 "; create it while that device is current");
}

}  // namespace internal

}  // namespace isofeed
