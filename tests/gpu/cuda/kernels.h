#ifndef ISOFEED_TESTS_GPU_CUDA_KERNELS_H_
#define ISOFEED_TESTS_GPU_CUDA_KERNELS_H_

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

namespace isofeed {

// Keeps `blocks` blocks of 1,024 threads busy. Each lasts `microseconds`.
void Spin(cudaStream_t stream, int microseconds, int blocks = 1);

// Adds to *count the number of values that equal `stamp`.
void CountStamps(cudaStream_t stream, const int32_t* values, size_t size,
                 int32_t stamp, unsigned long long* count);

}  // namespace isofeed

#endif  // ISOFEED_TESTS_GPU_CUDA_KERNELS_H_
