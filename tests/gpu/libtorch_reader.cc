// Reads staged batches as LibTorch tensors, on a stream that runs far behind
// the host. on_device builds it against the GPU machine's own PyTorch.

#include <ATen/ATen.h>
#include <c10/cuda/CUDAGuard.h>
#include <isofeed/isofeed.h>
#include <isofeed/pipeline/libtorch.h>

#include <chrono>
#include <iostream>
#include <thread>
#include <vector>

int main() {
  constexpr int64_t kValues = 300 * 4096;
  const c10::cuda::CUDAStream stream = c10::cuda::getStreamFromPool();
  const c10::cuda::CUDAStreamGuard current(stream);
  // The iterator is not told of this stream, so TorchBatch has to order it.
  isofeed::Iterator iterator =
      isofeed::Range(kValues)
          .Batch(4096)
          .Iterate({.device = isofeed::Cuda(0), .prefetch = 1})
          .value();
  std::vector<at::Tensor> seen;
  while (const isofeed::TorchBatch batch{iterator.Next().value()}) {
    const at::Tensor values = batch["value"];
    if (values.data_ptr() != (*batch)["value"].data) {
      std::cerr << "the tensor is a copy\n";
      return 1;
    }
    C10_CUDA_CHECK(cudaLaunchHostFunc(
        stream,
        [](void*) {
          std::this_thread::sleep_for(std::chrono::milliseconds(1));
        },
        nullptr));
    seen.push_back(values.clone());
  }
  const auto wrong =
      at::cat(seen).cpu().ne(at::arange(kValues)).sum().item<int64_t>();
  std::cout << wrong << " of " << kValues << " values are wrong\n";
  return wrong != 0;
}
