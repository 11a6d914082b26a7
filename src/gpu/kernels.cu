#include <algorithm>

#include "src/gpu/kernels.h"
#include "src/load/content_hash.h"

namespace isofeed::internal {

namespace {

constexpr uint32_t kThreads = 256;
constexpr uint32_t kValuesPerThread = 8;
constexpr uint32_t kValuesPerBlock = kValuesPerThread * kThreads;
constexpr size_t kJobsPerLaunch = 24;

// A block takes several short rows, or one tile of a long one.
struct TiledJob {
  ConvertJob job;
  uint32_t first_block;
  uint32_t threads_per_row;
  uint32_t tiles_per_row;
};

// Passed by value, so that a launch needs no copy of its own.
struct Launch {
  uint32_t job_count;
  TiledJob jobs[kJobsPerLaunch];
};

// Converts every `stride`th value from `first` on. Each input type widens
// without loss to one of four, which keeps the number of type pairs to compile
// small.
template <typename Wide>
__device__ void ConvertValues(const ConvertJob& job, const std::byte* in,
                              size_t row, uint32_t first, uint32_t stride) {
  const ConvertPlan plan = job.plan;
  const uint32_t count = job.values_per_row;
  const auto load = [&](uint32_t index) {
    Wide wide = 0;
    VisitType(plan.from, [&](auto from) {
      using From = decltype(from);
      if constexpr (std::is_integral_v<From> == std::is_integral_v<Wide>)
        wide = CastValue<Wide>(LoadValue<From>(in, index));
    });
    return wide;
  };
  VisitType(plan.to, [&](auto to) {
    using To = decltype(to);
    To* out = reinterpret_cast<To*>(job.out) + row * count;
#pragma unroll 1
    for (uint32_t i = first; i < count; i += stride) {
      const auto [index, channel] = OriginOfValue(plan, i, count);
      out[i] =
          in != nullptr ? ConvertValue<To>(plan, load(index), channel) : To{};
    }
  });
}

// The same for the usual inputs, pixels and tokens. A thread starts all its
// loads before it needs the first, and so waits for memory only once.
template <typename From>
__device__ bool WidenValues(const ConvertJob& job, const std::byte* in,
                            size_t row, uint32_t first, uint32_t stride) {
  if (in == nullptr || reinterpret_cast<uintptr_t>(in) % sizeof(From) != 0)
    return false;
  const ConvertPlan plan = job.plan;
  const uint32_t count = job.values_per_row;
  From values[kValuesPerThread];
  uint32_t channels[kValuesPerThread];
#pragma unroll
  for (uint32_t i = 0; i < kValuesPerThread; ++i) {
    const ValueOrigin origin =
        OriginOfValue(plan, min(first + i * stride, count - 1), count);
    values[i] = __ldg(reinterpret_cast<const From*>(in) + origin.index);
    channels[i] = origin.channel;
  }
  const auto store = [&](auto to) {
    auto* out = reinterpret_cast<decltype(to)*>(job.out) + row * count;
    decltype(to) results[kValuesPerThread];
#pragma unroll
    for (uint32_t i = 0; i < kValuesPerThread; ++i)
      results[i] =
          ConvertValue<decltype(to)>(plan, uint32_t{values[i]}, channels[i]);
#pragma unroll
    for (uint32_t i = 0; i < kValuesPerThread; ++i) {
      if (first + i * stride < count) out[first + i * stride] = results[i];
    }
    return true;
  };
  switch (plan.to) {
    case DType::kFloat32:
      return store(float{});
    case DType::kFloat16:
      return store(Float16{});
    case DType::kBfloat16:
      return store(Bfloat16{});
    case DType::kInt32:
      return store(int32_t{});
    case DType::kInt64:
      return store(int64_t{});
    default:
      return false;
  }
}

__global__ void ConvertKernel(const __grid_constant__ Launch launch) {
  uint32_t index = launch.job_count - 1;
  while (launch.jobs[index].first_block > blockIdx.x) --index;
  const TiledJob& tiled = launch.jobs[index];
  const ConvertJob& job = tiled.job;
  const uint32_t block = blockIdx.x - tiled.first_block;
  const uint32_t rows_per_block = kThreads / tiled.threads_per_row;
  const size_t first_row = size_t{block / tiled.tiles_per_row} * rows_per_block;

  // Offsets and masks may lie across the bus, so a block reads each once.
  __shared__ const std::byte* starts[kThreads];
  if (const size_t row = first_row + threadIdx.x;
      threadIdx.x < rows_per_block && row < job.rows) {
    const uint64_t offset = job.row_offsets != nullptr ? job.row_offsets[row]
                                                       : row * job.in_row_bytes;
    const bool valid = job.mask == nullptr || job.mask[row] != std::byte{0};
    starts[threadIdx.x] = valid ? job.in + offset : nullptr;
  }
  __syncthreads();

  const size_t row = first_row + threadIdx.x / tiled.threads_per_row;
  if (row >= job.rows) return;
  const std::byte* in = starts[row - first_row];
  const uint32_t first = block % tiled.tiles_per_row * kThreads +
                         threadIdx.x % tiled.threads_per_row;
  const uint32_t stride = tiled.tiles_per_row * tiled.threads_per_row;
  if (job.plan.from == DType::kUint8 &&
      WidenValues<uint8_t>(job, in, row, first, stride))
    return;
  if (job.plan.from == DType::kUint16 &&
      WidenValues<uint16_t>(job, in, row, first, stride))
    return;
  if (job.plan.from == DType::kFloat64) {
    ConvertValues<double>(job, in, row, first, stride);
  } else if (job.plan.from >= DType::kFloat16) {
    ConvertValues<float>(job, in, row, first, stride);
  } else if (job.plan.from == DType::kUint64) {
    ConvertValues<uint64_t>(job, in, row, first, stride);
  } else {
    ConvertValues<int64_t>(job, in, row, first, stride);
  }
}

__global__ void HashKernel(HashJob job, unsigned long long* sums) {
  const size_t row = blockIdx.x;
  if (job.mask[row] == std::byte{0}) return;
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
  atomicAdd(&sums[0], term.high);
  atomicAdd(&sums[1], term.low);
}

}  // namespace

cudaError_t LaunchConvert(const ConvertJob* jobs, size_t job_count,
                          cudaStream_t stream) {
  for (size_t first = 0; first < job_count; first += kJobsPerLaunch) {
    Launch launch = {};
    uint32_t blocks = 0;
    for (size_t i = first; i < std::min(job_count, first + kJobsPerLaunch);
         ++i) {
      const ConvertJob& job = jobs[i];
      if (job.rows == 0 || job.values_per_row == 0) continue;
      uint32_t threads = 1;
      while (threads < kThreads &&
             threads * kValuesPerThread < job.values_per_row)
        threads *= 2;
      const uint32_t tiles = (job.values_per_row - 1) / kValuesPerBlock + 1;
      launch.jobs[launch.job_count++] = {job, blocks, threads, tiles};
      blocks += ((job.rows - 1) / (kThreads / threads) + 1) * tiles;
    }
    if (blocks == 0) continue;
    void* arguments[] = {&launch};
    const cudaError_t error = cudaLaunchKernel(
        ConvertKernel, dim3(blocks), dim3(kThreads), arguments, 0, stream);
    if (error != cudaSuccess) return error;
  }
  return cudaSuccess;
}

cudaError_t LaunchHash(const HashJob& job, uint64_t* sums,
                       cudaStream_t stream) {
  void* arguments[] = {const_cast<HashJob*>(&job), &sums};
  return cudaLaunchKernel(HashKernel, dim3(job.rows), dim3(kThreads), arguments,
                          0, stream);
}

cudaError_t LoadKernels() {
  cudaFuncAttributes attributes;
  const cudaError_t error = cudaFuncGetAttributes(&attributes, ConvertKernel);
  return error != cudaSuccess ? error
                              : cudaFuncGetAttributes(&attributes, HashKernel);
}

}  // namespace isofeed::internal
