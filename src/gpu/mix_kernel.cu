#include <algorithm>

#include "src/gpu/mix_kernel.h"

namespace isofeed::internal {

namespace {

constexpr uint32_t kMixThreads = 256;
constexpr uint32_t kMixLanes = 32;

__global__ void MixKernel(MixJob job) {
  const auto cell_of = [&](uint32_t place) {
    if (place < job.lead) return job.partners;
    const uint32_t row = place - job.lead;
    return row < job.row_count ? job.rows + row * job.row_bytes
                               : job.partners + job.row_bytes;
  };
  const uint32_t thread = blockIdx.y * kMixThreads + threadIdx.x;
  MixPair(job.feature, job.draws[blockIdx.x], cell_of(2 * blockIdx.x),
          cell_of(2 * blockIdx.x + 1),
          {thread / kMixLanes, gridDim.y * kMixThreads / kMixLanes,
           thread % kMixLanes, kMixLanes});
}

}  // namespace

cudaError_t LaunchMix(const MixJob& job, cudaStream_t stream) {
  const uint32_t pairs = (job.lead + job.row_count + 1) / 2;
  const uint32_t tiles =
      std::min(job.feature.values() / (8 * kMixThreads) + 1, 64U);
  void* arguments[] = {const_cast<MixJob*>(&job)};
  return cudaLaunchKernel(MixKernel, dim3(pairs, tiles), dim3(kMixThreads),
                          arguments, 0, stream);
}

cudaError_t LoadMixKernel() {
  cudaFuncAttributes attributes;
  return cudaFuncGetAttributes(&attributes, MixKernel);
}

}  // namespace isofeed::internal
