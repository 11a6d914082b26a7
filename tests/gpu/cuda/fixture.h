#ifndef ISOFEED_TESTS_GPU_CUDA_FIXTURE_H_
#define ISOFEED_TESTS_GPU_CUDA_FIXTURE_H_

#include <cuda_runtime_api.h>

#include <cstdint>
#include <string>
#include <vector>

#include "isofeed/isofeed.h"
#include "tests/support/status.h"

#define ASSERT_CUDA(call) ASSERT_STREQ(cudaGetErrorName(call), "cudaSuccess")
#define EXPECT_CUDA(call) EXPECT_STREQ(cudaGetErrorName(call), "cudaSuccess")

namespace isofeed {

// Skips without a GPU. Otherwise, it has two streams and a counter on GPU 0.
class OnGpu : public testing::Test {
 protected:
  void SetUp() override {
    if (CudaDeviceCount() == 0) GTEST_SKIP() << "there is no GPU";
    ASSERT_CUDA(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
    ASSERT_CUDA(cudaStreamCreateWithFlags(&side_, cudaStreamNonBlocking));
    ASSERT_CUDA(cudaMalloc(reinterpret_cast<void**>(&count_), sizeof(*count_)));
    ASSERT_CUDA(cudaMemset(count_, 0, sizeof(*count_)));
    ASSERT_CUDA(cudaDeviceSynchronize());
  }

  void TearDown() override {
    if (stream_ == nullptr) return;
    EXPECT_CUDA(cudaGetLastError());
    EXPECT_CUDA(cudaDeviceSynchronize());
    cudaFree(count_);
    cudaStreamDestroy(side_);
    cudaStreamDestroy(stream_);
  }

  Device gpu() const { return Cuda(0, stream_); }

  // Waits for all queued work, and then reads the counter and clears it.
  uint64_t TakeCount() {
    uint64_t count = 0;
    EXPECT_CUDA(cudaDeviceSynchronize());
    EXPECT_CUDA(
        cudaMemcpy(&count, count_, sizeof(count), cudaMemcpyDeviceToHost));
    EXPECT_CUDA(cudaMemset(count_, 0, sizeof(count)));
    EXPECT_CUDA(cudaDeviceSynchronize());
    return count;
  }

  cudaStream_t stream_ = nullptr;
  cudaStream_t side_ = nullptr;
  unsigned long long* count_ = nullptr;
};

// Batch s is one row of `width` values that are all s. If they start as
// uint16, a kernel widens them to int32.
template <typename T = uint16_t>
Dataset Stamps(int batches, int width) {
  std::vector<T> values;
  for (int stamp = 0; stamp < batches; ++stamp)
    values.insert(values.end(), width, stamp);
  return FromArrays("stamps", {MakeArray("x", std::move(values), {width})})
      .Cast("x", DType::kInt32);
}

inline const int32_t* StampsOf(const Batch& batch) {
  return batch[0].values<int32_t>().data();
}

}  // namespace isofeed

#endif  // ISOFEED_TESTS_GPU_CUDA_FIXTURE_H_
