#include "tests/gpu/cuda/kernels.h"

namespace isofeed {

namespace {

__device__ uint64_t Nanoseconds() {
  uint64_t now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

__global__ void SpinKernel(uint64_t nanoseconds) {
  const uint64_t start = Nanoseconds();
  while (Nanoseconds() - start < nanoseconds) {
  }
}

__global__ void CountKernel(const int32_t* values, size_t size, int32_t stamp,
                            unsigned long long* count) {
  unsigned long long own = 0;
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < size;
       i += gridDim.x * blockDim.x)
    own += values[i] == stamp;
  if (own > 0) atomicAdd(count, own);
}

}  // namespace

void Spin(cudaStream_t stream, int microseconds, int blocks) {
  SpinKernel<<<blocks, 1024, 0, stream>>>(microseconds * 1000UL);
}

void CountStamps(cudaStream_t stream, const int32_t* values, size_t size,
                 int32_t stamp, unsigned long long* count) {
  CountKernel<<<32, 256, 0, stream>>>(values, size, stamp, count);
}

}  // namespace isofeed
