#ifndef ISOFEED_SRC_GPU_MIX_KERNEL_H_
#define ISOFEED_SRC_GPU_MIX_KERNEL_H_

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

#include "src/transforms/mix_pair.h"

namespace isofeed::internal {

// Mixes one feature of a slice's pairs of rows, in place.
struct MixJob {
  MixedFeature feature;
  const PairDraw* draws;
  std::byte* rows;
  // The cells of the partners just before and just after the rows.
  std::byte* partners;
  uint64_t row_bytes;
  // Above 0.
  uint32_t row_count;
  // 1 if the first row is the second of its pair, and else 0.
  uint32_t lead;
};

cudaError_t LaunchMix(const MixJob& job, cudaStream_t stream);

cudaError_t LoadMixKernel();

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_GPU_MIX_KERNEL_H_
