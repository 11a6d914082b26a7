#include <string>

#include "isofeed/isofeed.h"
#include "tests/support/status.h"

namespace isofeed {
namespace {

TEST(MissingGpu, IsAnErrorAndNeverAFallback) {
  for (const int index : {CudaDeviceCount(), 1000, -2}) {
    EXPECT_THAT(ErrorOf(Range(10).Iterate({.device = Cuda(index)})),
                Mentions("cannot use GPU " + std::to_string(index), "; "));
  }
  EXPECT_THAT(ErrorOf(Range(10).Iterate({.replica = {kAllReplicas, 2},
                                         .devices = {Cuda(0), Device{}}})),
              Mentions("mixes GPUs with the host"));
}

// A build without CUDA has none of the tests in cuda/ to skip.
TEST(FirstGpu, TakesABatch) {
  if (CudaDeviceCount() == 0) GTEST_SKIP() << "there is no GPU";
  Iterator iterator = Range(10).Iterate({.device = Cuda(0)}).value();
  EXPECT_EQ(iterator.Next().value().device().cuda_index, 0);
}

}  // namespace
}  // namespace isofeed
