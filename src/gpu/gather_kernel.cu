
#include "src/gpu/gather_kernel.h"

namespace isofeed::internal {

namespace {

// These few threads keep enough reads in flight to fill the bus, and leave the
// rest of the GPU to the trainer.
constexpr uint32_t kGatherBlocks = 16;
constexpr uint32_t kGatherThreads = 256;
constexpr uint32_t kWarpThreads = 32;
constexpr uint32_t kReadsInFlight = 9;
// What a warp reads at once. It holds a row of 4 KiB at any alignment.
constexpr uint64_t kPieceBytes = kWarpThreads * kReadsInFlight * sizeof(uint4);

__global__ void __launch_bounds__(kGatherThreads) GatherKernel(GatherJob job) {
  const uint64_t pieces_in_row = (job.stride() - 1) / kPieceBytes + 1;
  const uint32_t thread = blockIdx.x * kGatherThreads + threadIdx.x;
  const uint32_t lane = thread % kWarpThreads;
  for (uint64_t piece = thread / kWarpThreads; piece < job.rows * pieces_in_row;
       piece += gridDim.x * kGatherThreads / kWarpThreads) {
    const uint64_t row = piece / pieces_in_row;
    const uint64_t address = job.addresses[row];
    // These count from the start of the row's first line.
    const uint64_t begin = address % GatherJob::kLineBytes;
    const uint64_t end = begin + job.row_bytes;
    const uint64_t first =
        piece % pieces_in_row * kPieceBytes + lane * sizeof(uint4);
    const uint64_t place = job.offsets_bytes() + row * job.stride();
    if (first == 0) reinterpret_cast<uint64_t*>(job.out)[row] = place + begin;
    if (job.mask != nullptr && job.mask[row] == std::byte{0}) continue;

    const auto* from = reinterpret_cast<const std::byte*>(address - begin);
    const auto is_whole = [&](uint64_t at) {
      return at >= begin && at + sizeof(uint4) <= end;
    };
    uint4 words[kReadsInFlight];
#pragma unroll
    for (uint32_t i = 0; i < kReadsInFlight; ++i) {
      const uint64_t at = first + i * kWarpThreads * sizeof(uint4);
      if (is_whole(at)) words[i] = *reinterpret_cast<const uint4*>(from + at);
    }
    // The row's first and last bytes may share a word with memory that is not
    // the source's, so half of the warp takes each end byte by byte.
    const uint64_t edge =
        (lane < sizeof(uint4) ? begin : end) / sizeof(uint4) * sizeof(uint4);
    const uint64_t byte = edge + lane % sizeof(uint4);
    if (piece % pieces_in_row == 0 && !is_whole(edge) && byte >= begin &&
        byte < end)
      job.out[place + byte] = from[byte];
#pragma unroll
    for (uint32_t i = 0; i < kReadsInFlight; ++i) {
      const uint64_t at = first + i * kWarpThreads * sizeof(uint4);
      if (is_whole(at))
        *reinterpret_cast<uint4*>(job.out + place + at) = words[i];
    }
  }
}

}  // namespace

cudaError_t LaunchGather(const GatherJob& job, cudaStream_t stream) {
  void* arguments[] = {const_cast<GatherJob*>(&job)};
  return cudaLaunchKernel(GatherKernel, dim3(kGatherBlocks),
                          dim3(kGatherThreads), arguments, 0, stream);
}

cudaError_t LoadGatherKernel() {
  cudaFuncAttributes attributes;
  return cudaFuncGetAttributes(&attributes, GatherKernel);
}

}  // namespace isofeed::internal
