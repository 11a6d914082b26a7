#include <map>

#include "src/base/status.h"
#include "src/deliver/gpu_routes.h"
#include "src/gpu/gpu_staging.h"

namespace isofeed::internal {

namespace {

class GpuRoute final : public DeviceRoute {
 public:
  explicit GpuRoute(std::shared_ptr<CopyQueue> queue)
      : queue_(std::move(queue)) {}

  absl::StatusOr<std::unique_ptr<Staging>> NewStaging() override {
    return GpuStaging::Create(queue_);
  }

  absl::Status ReserveWorkspace(size_t bytes) override {
    const Gpu::Scope scope(queue_->constants().gpu());
    return queue_->AddStageRunner(bytes);
  }

  bool TrainerHasQueued(int batches) override {
    const Gpu::Scope scope(queue_->constants().gpu());
    return queue_->stage_runner()->TrainerHasQueued(batches);
  }

 private:
  std::shared_ptr<CopyQueue> queue_;
};

}  // namespace

absl::StatusOr<std::vector<std::unique_ptr<DeviceRoute>>> MakeGpuRoutes(
    const std::vector<Device>& devices, const BatchFormat& format,
    const GatheredSources& sources) {
  std::map<int, std::shared_ptr<const GpuConstants>> uploaded;
  std::vector<std::unique_ptr<DeviceRoute>> routes;
  for (const Device& device : devices) {
    std::shared_ptr<const GpuConstants>& constants =
        uploaded[device.cuda_index];
    if (constants == nullptr) {
      ISOFEED_ASSIGN_OR_RETURN(
          constants, GpuConstants::Upload(device.cuda_index, format, sources));
    }
    const Gpu::Scope scope(constants->gpu());
    ISOFEED_ASSIGN_OR_RETURN(auto queue,
                             CopyQueue::Create(constants, device.stream));
    routes.push_back(std::make_unique<GpuRoute>(std::move(queue)));
  }
  return routes;
}

}  // namespace isofeed::internal
