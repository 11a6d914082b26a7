#include <algorithm>

#include "src/gpu/kernels.h"
#include "src/load/content_hash.h"

namespace isofeed::internal {

namespace {

constexpr uint32_t kThreads = 256;
constexpr uint32_t kValuesPerBlock = 4 * kThreads;
constexpr size_t kJobsPerLaunch = 8;

// Passed by value, so that a launch needs no copy of its own.
struct ConvertJobs {
  ConvertJob jobs[kJobsPerLaunch];
};

// Each input type widens without loss to one of four, which keeps the number of
// type pairs to compile small.
template <typename Wide>
__device__ void ConvertTile(const ConvertJob& job, const std::byte* in,
                            size_t row, bool valid) {
  const auto load = [&](uint32_t index) {
    Wide wide = 0;
    VisitType(job.plan.from, [&](auto from) {
      using From = decltype(from);
      if constexpr (std::is_integral_v<From> == std::is_integral_v<Wide>)
        wide = CastValue<Wide>(LoadValue<From>(in, index));
    });
    return wide;
  };
  VisitType(job.plan.to, [&](auto to) {
    using To = decltype(to);
    To* out = reinterpret_cast<To*>(job.out) + row * job.values_per_row;
#pragma unroll 1
    for (uint32_t i = blockIdx.y * kThreads + threadIdx.x;
         i < job.values_per_row; i += gridDim.y * kThreads) {
      out[i] = valid ? ConvertValue<To>(job.plan, load, i, job.values_per_row)
                     : To{};
    }
  });
}

__global__ void ConvertKernel(const __grid_constant__ ConvertJobs all,
                              const std::byte* mask) {
  const ConvertJob& job = all.jobs[blockIdx.z];
  if (blockIdx.y * kThreads + threadIdx.x >= job.values_per_row) return;
  const size_t row = blockIdx.x;
  const std::byte* in =
      job.in + (job.row_offsets != nullptr ? job.row_offsets[row]
                                           : row * job.in_row_bytes);
  const bool valid = mask[row] != std::byte{0};
  if (job.plan.from == DType::kFloat64) {
    ConvertTile<double>(job, in, row, valid);
  } else if (job.plan.from >= DType::kFloat16) {
    ConvertTile<float>(job, in, row, valid);
  } else if (job.plan.from == DType::kUint64) {
    ConvertTile<uint64_t>(job, in, row, valid);
  } else {
    ConvertTile<int64_t>(job, in, row, valid);
  }
}

__global__ void HashKernel(HashJob job, const std::byte* mask,
                           unsigned long long* lanes) {
  const size_t row = blockIdx.x;
  if (mask[row] == std::byte{0}) return;
  const size_t first = job.offsets != nullptr ? job.offsets[row] : row;
  const size_t size =
      (job.offsets != nullptr ? job.offsets[row + 1] - first : 1) *
      job.unit_bytes;
  __shared__ unsigned long long word_sum;
  if (threadIdx.x == 0) word_sum = 0;
  __syncthreads();
  // Integer sums are the same in any order, so atomics are safe here.
  unsigned long long sum = SumWords(job.values + first * job.unit_bytes, size,
                                    threadIdx.x, kThreads);
  for (int distance = 16; distance > 0; distance /= 2)
    sum += __shfl_down_sync(~0U, sum, distance);
  if (threadIdx.x % 32 == 0) atomicAdd(&word_sum, sum);
  __syncthreads();
  if (threadIdx.x != 0) return;
  const Checksum term =
      ContentTerm(job.epoch, job.position + row, job.feature, size, word_sum);
  atomicAdd(&lanes[0], term.high);
  atomicAdd(&lanes[1], term.low);
}

}  // namespace

cudaError_t LaunchConvert(const ConvertJob* jobs, size_t job_count,
                          const std::byte* mask, size_t rows,
                          cudaStream_t stream) {
  for (size_t first = 0; rows > 0 && first < job_count;
       first += kJobsPerLaunch) {
    const size_t count = std::min(kJobsPerLaunch, job_count - first);
    ConvertJobs all = {};
    uint32_t tiles = 1;
    for (size_t i = 0; i < count; ++i) {
      all.jobs[i] = jobs[first + i];
      tiles = std::clamp(
          (all.jobs[i].values_per_row + kValuesPerBlock - 1) / kValuesPerBlock,
          tiles, 1024U);
    }
    void* arguments[] = {&all, &mask};
    const cudaError_t error =
        cudaLaunchKernel(ConvertKernel, dim3(rows, tiles, count),
                         dim3(kThreads), arguments, 0, stream);
    if (error != cudaSuccess) return error;
  }
  return cudaSuccess;
}

cudaError_t LaunchHash(const HashJob& job, const std::byte* mask, size_t rows,
                       uint64_t* lanes, cudaStream_t stream) {
  if (rows == 0) return cudaSuccess;
  void* arguments[] = {const_cast<HashJob*>(&job), &mask, &lanes};
  return cudaLaunchKernel(HashKernel, dim3(rows), dim3(kThreads), arguments, 0,
                          stream);
}

cudaError_t LoadKernels() {
  cudaFuncAttributes attributes;
  const cudaError_t error = cudaFuncGetAttributes(&attributes, ConvertKernel);
  return error != cudaSuccess ? error
                              : cudaFuncGetAttributes(&attributes, HashKernel);
}

}  // namespace isofeed::internal
