#ifndef ISOFEED_SRC_GPU_KERNELS_H_
#define ISOFEED_SRC_GPU_KERNELS_H_

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

#include "src/transforms/convert_value.h"

namespace isofeed::internal {

// One feature to gather, convert, or both.
struct ConvertJob {
  ConvertPlan plan = {};
  const std::byte* in = nullptr;
  // If set, row i starts at in + row_offsets[i]. Otherwise, rows are adjacent.
  const uint64_t* row_offsets = nullptr;
  uint64_t in_row_bytes = 0;
  // If set, rows whose byte is 0 become zero.
  const std::byte* mask = nullptr;
  std::byte* out = nullptr;
  uint32_t rows = 0;
  uint32_t values_per_row = 0;
};

cudaError_t LaunchConvert(const ConvertJob* jobs, size_t job_count,
                          cudaStream_t stream);

// One feature, as the trainer will read it.
struct HashJob {
  const std::byte* values;
  // If set, row i is the units from offsets[i] up to offsets[i + 1]. Otherwise,
  // it is unit i.
  const int64_t* offsets;
  uint64_t unit_bytes;
  const std::byte* mask;
  uint64_t rows;
  uint64_t feature;
  uint64_t epoch;
  // Of row 0.
  uint64_t position;
};

// Adds the content checksum of the unmasked rows to sums[0] and sums[1].
// Requires at least one row.
cudaError_t LaunchHash(const HashJob& job, uint64_t* sums, cudaStream_t stream);

// CUDA loads a kernel on first use, and may wait for the whole GPU to do so.
cudaError_t LoadKernels();

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_GPU_KERNELS_H_
