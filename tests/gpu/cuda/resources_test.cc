// isofeed must keep to its own GPU, and fail cleanly when memory runs out.

#include <cuda.h>
#include <dlfcn.h>

#include <thread>
#include <vector>

#include "src/gpu/buffer.h"
#include "src/gpu/gpu.h"
#include "tests/gpu/cuda/fixture.h"

namespace isofeed {
namespace {

// The tests, like the library, must start on a machine without a driver.
#define DRIVER(name)                 \
  reinterpret_cast<decltype(&name)>( \
      dlsym(dlopen("libcuda.so.1", RTLD_NOW), #name))

using Resources = OnGpu;

CUcontext CurrentContext() {
  CUcontext context = nullptr;
  EXPECT_EQ(DRIVER(cuCtxGetCurrent)(&context), CUDA_SUCCESS);
  return context;
}

// With one thread, the caller makes many of the CUDA calls itself.
void RunLeavingTheContextAlone(Device device) {
  const CUcontext before = CurrentContext();
  {
    Iterator iterator =
        Stamps(50, 64)
            .Iterate({.device = device, .threads = 1, .prefetch = 0})
            .value();
    EXPECT_EQ(CurrentContext(), before);
    while (const Batch batch = iterator.Next().value())
      EXPECT_EQ(CurrentContext(), before);
    EXPECT_EQ(iterator.steps(), 50);
  }
  EXPECT_EQ(CurrentContext(), before);
}

TEST_F(Resources, AThreadWithoutAContextIsLeftWithout) {
  std::thread([&] {
    ASSERT_EQ(CurrentContext(), nullptr);
    RunLeavingTheContextAlone(gpu());
  }).join();
}

// A second context on GPU 0 is as foreign as another GPU's.
TEST_F(Resources, AnotherContextStaysCurrentAndItsStreamsAreRefused) {
  std::thread([&] {
    const auto create =
        reinterpret_cast<CUresult (*)(CUcontext*, unsigned, CUdevice)>(
            dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuCtxCreate_v2"));
    CUcontext context = nullptr;
    ASSERT_EQ(create(&context, 0, 0), CUDA_SUCCESS);
    cudaStream_t foreign = nullptr;
    ASSERT_EQ(DRIVER(cuStreamCreate)(&foreign, 0), CUDA_SUCCESS);
    RunLeavingTheContextAlone(gpu());
    EXPECT_THAT(ErrorOf(Range(9).Iterate({.device = Cuda(0, foreign)})),
                Mentions("does not belong to GPU 0"));
    EXPECT_THAT(
        ErrorOf(
            Range(9).Iterate({.device = gpu()})->Next()->UseOnStream(foreign)),
        Mentions("does not belong to GPU 0"));
    EXPECT_EQ(CurrentContext(), context);
    DRIVER(cuCtxDestroy_v2)(context);
  }).join();
}

TEST(SeveralGpus, StagingToTheLastMakesNoContextOnTheOthers) {
  const int last = CudaDeviceCount() - 1;
  if (last < 1) GTEST_SKIP() << "there are fewer than two GPUs";
  const auto active_before_last = [&] {
    std::vector<int> active(last);
    unsigned flags = 0;
    for (int i = 0; i < last; ++i)
      DRIVER(cuDevicePrimaryCtxGetState)(i, &flags, &active[i]);
    return active;
  };
  const std::vector<int> before = active_before_last();
  RunLeavingTheContextAlone(Cuda(last));
  Iterator threaded =
      Stamps(50, 64).Iterate({.device = Cuda(last), .threads = 4}).value();
  while (threaded.Next().value()) {
  }
  EXPECT_EQ(active_before_last(), before);
}

using OutOfMemory = OnGpu;

TEST_F(OutOfMemory, OnTheDeviceIsAnErrorAfterWhichAllWorks) {
  size_t free = 0;
  size_t total = 0;
  ASSERT_CUDA(cudaMemGetInfo(&free, &total));
  void* taken = nullptr;
  ASSERT_CUDA(cudaMalloc(&taken, free - (size_t{256} << 20)));
  const Dataset large = FromArrays(
      "large", {MakeArray("x", std::vector<uint8_t>(512 << 20), {1 << 20})});
  for (const absl::Status& status :
       {large.Batch(100).Iterate({.device = gpu(), .prefetch = 7}).status(),
        large.Iterate({.device = gpu(), .resident_bytes = 1 << 30}).status()}) {
    EXPECT_TRUE(absl::IsResourceExhausted(status));
    EXPECT_THAT(ErrorOf(status), Mentions("MiB of device memory", "lower"));
  }
  // The failed attempts gave back what they had taken.
  EXPECT_OK(
      large.Batch(50).Iterate({.device = gpu(), .prefetch = 2}).value().Next());
  cudaFree(taken);
}

TEST_F(OutOfMemory, OfPinnedPagesIsAnError) {
  // More than the address space, so that nothing is pinned on the way.
  internal::GpuBuffer buffer(internal::GpuBuffer::Kind::kPinned);
  const absl::Status status = buffer.Reserve(size_t{1} << 57);
  EXPECT_TRUE(absl::IsResourceExhausted(status));
  EXPECT_THAT(ErrorOf(status), Mentions("MiB of pinned memory", "lower"));
  EXPECT_THAT(ErrorOf(Stamps(1, 1 << 20)
                          .Repeat()
                          .Batch(1 << 20)
                          .Iterate({.device = gpu()})),
              Mentions("do not fit", "lower the batch size"));
}

}  // namespace
}  // namespace isofeed
