#include "src/gpu/buffer.h"

#include <sys/mman.h>

#include <algorithm>

#include "src/base/status.h"
#include "src/deliver/slot.h"
#include "src/gpu/gpu.h"

namespace isofeed::internal {

namespace {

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

}  // namespace isofeed::internal
