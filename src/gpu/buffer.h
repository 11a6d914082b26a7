#ifndef ISOFEED_SRC_GPU_BUFFER_H_
#define ISOFEED_SRC_GPU_BUFFER_H_

#include <cstddef>

#include "absl/status/status.h"

namespace isofeed::internal {

// Pinned or device memory. Use it, and Free it, only inside a Gpu::Scope.
class GpuBuffer {
 public:
  enum class Kind { kPinned, kDevice };

  explicit GpuBuffer(Kind kind) : kind_(kind) {}
  GpuBuffer(const GpuBuffer&) = delete;
  GpuBuffer& operator=(const GpuBuffer&) = delete;

  std::byte* data() const { return data_; }
  size_t capacity() const { return capacity_; }
  // Whether a kernel can follow data() on any system.
  bool kernels_can_read() const { return !registered_; }

  // Grows to `bytes`. The first `keep` bytes of pinned memory survive.
  absl::Status Reserve(size_t bytes, size_t keep = 0);
  void Free();

 private:
  Kind kind_;
  std::byte* data_ = nullptr;
  size_t capacity_ = 0;
  // Mapped here and then pinned, not allocated by CUDA.
  bool registered_ = false;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_GPU_BUFFER_H_
