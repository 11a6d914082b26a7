#ifndef ISOFEED_SRC_GPU_CONSTANTS_H_
#define ISOFEED_SRC_GPU_CONSTANTS_H_

#include <memory>
#include <vector>

#include "src/deliver/format.h"
#include "src/deliver/gpu_routes.h"
#include "src/gpu/buffer.h"
#include "src/gpu/gpu.h"
#include "src/gpu/pinned_source.h"

namespace isofeed::internal {

// What is uploaded to a GPU once for a whole run.
class GpuConstants {
 public:
  static absl::StatusOr<std::shared_ptr<const GpuConstants>> Upload(
      int index, const BatchFormat& format, const GatheredSources& sources);

  explicit GpuConstants(std::shared_ptr<const Gpu> gpu)
      : gpu_(std::move(gpu)) {}
  ~GpuConstants();

  const Gpu& gpu() const { return *gpu_; }
  const std::byte* resident() const { return memory_.data(); }

  // For a column with a conversion. Its pointers are device pointers.
  const ConvertPlan& plan(size_t column) const { return plans_[column]; }

 private:
  std::shared_ptr<const Gpu> gpu_;
  // The resident image, and then each conversion's means and gains.
  GpuBuffer memory_{GpuBuffer::Kind::kDevice};
  std::vector<ConvertPlan> plans_;
  // In this order, the memory is unpinned before its owner frees it.
  std::shared_ptr<const void> owner_of_pinned_;
  std::vector<std::unique_ptr<PinnedSource>> pinned_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_GPU_CONSTANTS_H_
