#include "src/gpu/constants.h"

#include "src/base/status.h"
#include "src/deliver/slot.h"
#include "src/gpu/gather_kernel.h"
#include "src/gpu/kernels.h"
#include "src/gpu/mix_kernel.h"

namespace isofeed::internal {

absl::StatusOr<std::shared_ptr<const GpuConstants>> GpuConstants::Upload(
    int index, const BatchFormat& format, const GatheredSources& sources) {
  ISOFEED_ASSIGN_OR_RETURN(const auto gpu, Gpu::Open(index));
  const Gpu::Scope scope(*gpu);
  auto constants = std::make_shared<GpuConstants>(gpu);
  ISOFEED_RETURN_IF_ERROR(CudaStatus(
      LoadKernels(),
      "load isofeed's kernels (is this GPU in CMAKE_CUDA_ARCHITECTURES?)"));

  if (!format.mixed_features.empty())
    ISOFEED_RETURN_IF_ERROR(
        CudaStatus(LoadMixKernel(), "load isofeed's kernels"));
  if (sources.pinned.size() > 0) {
    ISOFEED_RETURN_IF_ERROR(
        CudaStatus(LoadGatherKernel(), "load isofeed's kernels"));
    constants->owner_of_pinned_ = sources.owner;
  }
  for (const ResidentImage::Part& part : sources.pinned.parts()) {
    ISOFEED_ASSIGN_OR_RETURN(constants->pinned_.emplace_back(),
                             PinnedSource::Pin(part.memory));
  }

  const ResidentImage& resident = sources.resident;
  std::vector<ResidentImage::Part> parts = resident.parts();
  size_t size = AlignUp(resident.size());
  for (const ColumnFormat& column : format.columns) {
    if (!column.conversion) continue;
    for (const std::vector<float>* values :
         {&column.conversion->mean, &column.conversion->gain}) {
      parts.push_back({{reinterpret_cast<const std::byte*>(values->data()),
                        values->size() * sizeof(float)},
                       size});
      size += parts.back().memory.size();
    }
  }
  ISOFEED_RETURN_IF_ERROR(constants->memory_.Reserve(size));
  std::byte* const base = constants->memory_.data();

  size_t next_part = resident.parts().size();
  for (const ColumnFormat& column : format.columns) {
    ConvertPlan& plan = constants->plans_.emplace_back();
    if (!column.conversion) continue;
    plan = column.conversion->Plan();
    plan.mean =
        reinterpret_cast<const float*>(base + parts[next_part++].offset);
    plan.gain =
        reinterpret_cast<const float*>(base + parts[next_part++].offset);
  }

  // The default stream would wait for the trainer's work.
  cudaStream_t stream = nullptr;
  ISOFEED_RETURN_IF_ERROR(
      CudaStatus(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking),
                 "create a stream"));
  absl::Status status;
  for (const auto& [memory, offset] : parts) {
    if (!memory.empty())
      status.Update(CudaStatus(
          cudaMemcpyAsync(base + offset, memory.data(), memory.size(),
                          cudaMemcpyHostToDevice, stream),
          "upload a source"));
  }
  status.Update(CudaStatus(cudaStreamSynchronize(stream), "upload a source"));
  cudaStreamDestroy(stream);
  ISOFEED_RETURN_IF_ERROR(status);
  return constants;
}

GpuConstants::~GpuConstants() {
  const Gpu::Scope scope(*gpu_);
  memory_.Free();
  pinned_.clear();
}

}  // namespace isofeed::internal
