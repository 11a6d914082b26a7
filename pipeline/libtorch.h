#ifndef ISOFEED_PIPELINE_LIBTORCH_H_
#define ISOFEED_PIPELINE_LIBTORCH_H_

// Batches as LibTorch tensors. All of this is inline, so the library itself
// depends on no version of LibTorch.

#include <ATen/DLConvertor.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

#include "isofeed/pipeline/batch.h"
#include "isofeed/pipeline/dlpack.h"

#if __has_include(<c10/cuda/impl/cuda_cmake_macros.h>) && \
    __has_include(<cuda_runtime_api.h>)
#define ISOFEED_LIBTORCH_HAS_CUDA
#include <c10/cuda/CUDAStream.h>
#endif

namespace isofeed {

// Gives a batch's tensors with no copy:
//
//   while (TorchBatch batch{iterator.Next().value()})
//     model->forward(batch["image"]);
//
// Each tensor keeps the batch's buffers from being reused, as does any graph
// that autograd has built on it. To keep more than one step's tensors, set
// IterateOptions::grow_ring. On a GPU, read a tensor on the stream that was
// current when you took it from the batch.
class TorchBatch {
 public:
  explicit TorchBatch(Batch batch)
      : batch_(std::make_shared<const Batch>(std::move(batch))) {}

  // False at the end of the data.
  explicit operator bool() const { return static_cast<bool>(*batch_); }
  const Batch& operator*() const { return *batch_; }
  const Batch* operator->() const { return batch_.get(); }

  // A feature's values. If its length varies, the rows lie end to end.
  at::Tensor operator[](const std::string& name) const {
    return Lend((*batch_)[name]);
  }
  at::Tensor offsets(const std::string& name) const {
    return Lend(batch_->OffsetsOf((*batch_)[name]));
  }
  at::Tensor mask() const { return Lend(batch_->mask()); }
  at::Tensor cu_seqlens() const { return Lend(batch_->cu_seqlens()); }

 private:
  at::Tensor Lend(const Tensor& tensor) const {
    if (batch_->device().is_cuda()) UseOnCurrentStream();
    return at::fromDLPack(ToDlpack(batch_, tensor));
  }

  void UseOnCurrentStream() const {
#ifdef ISOFEED_LIBTORCH_HAS_CUDA
    const auto device =
        static_cast<c10::DeviceIndex>(batch_->device().cuda_index);
    const absl::Status status =
        batch_->UseOnStream(c10::cuda::getCurrentCUDAStream(device).stream());
    if (!status.ok()) throw std::runtime_error(std::string(status.message()));
#else
    throw std::logic_error(
        "isofeed: this batch is on a GPU; compile with a CUDA build of "
        "LibTorch, and with CUDA's headers on the include path");
#endif
  }

  std::shared_ptr<const Batch> batch_;
};

}  // namespace isofeed

#undef ISOFEED_LIBTORCH_HAS_CUDA

#endif  // ISOFEED_PIPELINE_LIBTORCH_H_
