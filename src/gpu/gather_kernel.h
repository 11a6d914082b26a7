#ifndef ISOFEED_SRC_GPU_GATHER_KERNEL_H_
#define ISOFEED_SRC_GPU_GATHER_KERNEL_H_

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

namespace isofeed::internal {

// Fetches one feature's rows across the bus, from pinned sources. The bus is
// quickest in aligned lines, so each row keeps its place within its first line.
// A ConvertJob then packs the rows, with `out` as its input and its row
// offsets.
struct GatherJob {
  static constexpr uint64_t kLineBytes = 128;

  __host__ __device__ uint64_t offsets_bytes() const {
    return (rows * sizeof(uint64_t) / kLineBytes + 1) * kLineBytes;
  }
  __host__ __device__ uint64_t stride() const {
    return (row_bytes / kLineBytes + 2) * kLineBytes;
  }
  uint64_t out_bytes() const { return offsets_bytes() + rows * stride(); }

  uint64_t rows = 0;
  uint64_t row_bytes = 0;
  // Where each row starts in host memory.
  const uint64_t* addresses = nullptr;
  // If set, rows whose byte is 0 are not read.
  const std::byte* mask = nullptr;
  // Gets each row's offset from here, and then the rows.
  std::byte* out = nullptr;
};

cudaError_t LaunchGather(const GatherJob& job, cudaStream_t stream);

cudaError_t LoadGatherKernel();

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_GPU_GATHER_KERNEL_H_
