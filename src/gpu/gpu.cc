#include "src/gpu/gpu.h"

#include <dlfcn.h>
#include <sys/mman.h>

#include <algorithm>

#include "src/base/status.h"
#include "src/deliver/slot.h"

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

constexpr size_t kHugePage = size_t{2} << 20;

// cudaMallocHost uses small pages, and filling them misses the TLB at each.
// Returns null for a small buffer, or where the system cannot do better.
void* PinHugePages(size_t bytes) {
  if (bytes < 2 * kHugePage) return nullptr;
  bytes = AlignUp(bytes, kHugePage);
  void* data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) return nullptr;
  madvise(data, bytes, MADV_HUGEPAGE);
  madvise(data, bytes, MADV_DONTFORK);
  if (CudaStatus(cudaHostRegister(data, bytes, cudaHostRegisterDefault),
                 "pin memory")
          .ok())
    return data;
  munmap(data, bytes);
  return nullptr;
}

}  // namespace

absl::Status CudaStatus(cudaError_t error, const char* doing) {
  if (error == cudaSuccess) return absl::OkStatus();
  cudaGetLastError();  // The trainer's own next check must not find it.
  return absl::InternalError(
      absl::StrCat("CUDA failed to ", doing, ": ", cudaGetErrorString(error)));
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

absl::Status GpuBuffer::Reserve(size_t bytes, size_t keep) {
  if (bytes <= capacity_) return absl::OkStatus();
  const size_t capacity = GrownCapacity(capacity_, bytes);
  const bool pinned = kind_ == Kind::kPinned;
  void* data = pinned ? PinHugePages(capacity) : nullptr;
  const bool registered = data != nullptr;
  const cudaError_t error = registered ? cudaSuccess
                            : pinned   ? cudaMallocHost(&data, capacity)
                                       : cudaMalloc(&data, capacity);
  if (const absl::Status status = CudaStatus(error, "allocate memory");
      !status.ok()) {
    return error == cudaErrorMemoryAllocation || pinned
               ? OutOfBatchMemory(pinned ? "pinned" : "device", capacity)
               : status;
  }
  if (pinned) std::copy_n(data_, keep, static_cast<std::byte*>(data));
  Free();
  data_ = static_cast<std::byte*>(data);
  capacity_ = capacity;
  registered_ = registered;
  return absl::OkStatus();
}

void GpuBuffer::Free() {
  if (registered_) {
    cudaHostUnregister(data_);
    munmap(data_, AlignUp(capacity_, kHugePage));
  } else if (data_ != nullptr) {
    kind_ == Kind::kPinned ? cudaFreeHost(data_) : cudaFree(data_);
  }
  registered_ = false;
  data_ = nullptr;
  capacity_ = 0;
}

}  // namespace internal

}  // namespace isofeed
