#include "src/gpu/lanes.h"

#include <array>
#include <map>

#include "src/base/status.h"
#include "src/gpu/gpu_staging.h"

namespace isofeed::internal {

namespace {

class GpuLane final : public Lane {
 public:
  absl::Status Start(const std::shared_ptr<const GpuConstants>& constants,
                     cudaStream_t trainer) {
    const Gpu::Scope scope(constants->gpu());
    ISOFEED_RETURN_IF_ERROR(constants->gpu().CheckStream(trainer));
    // The short conversion kernels must not queue behind the trainer's.
    int lowest = 0;
    int highest = 0;
    ISOFEED_RETURN_IF_ERROR(
        CudaStatus(cudaDeviceGetStreamPriorityRange(&lowest, &highest),
                   "create a stream"));
    for (std::shared_ptr<CopyStream>& copy : streams_) {
      copy = std::make_shared<CopyStream>();
      copy->constants = constants;
      ISOFEED_RETURN_IF_ERROR(
          CudaStatus(cudaStreamCreateWithPriority(
                         &copy->stream, cudaStreamNonBlocking, highest),
                     "create a stream"));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::unique_ptr<Staging>> NewStaging() override {
    return GpuStaging::Create(streams_[made_++ % streams_.size()]);
  }

 private:
  // Slots take turns, so that one's kernel overlaps the next one's copy.
  std::array<std::shared_ptr<CopyStream>, 2> streams_;
  size_t made_ = 0;
};

}  // namespace

absl::StatusOr<std::vector<std::unique_ptr<Lane>>> MakeGpuLanes(
    const std::vector<Device>& devices, const BatchFormat& format,
    const ResidentImage& resident) {
  std::map<int, std::shared_ptr<const GpuConstants>> uploaded;
  std::vector<std::unique_ptr<Lane>> lanes;
  for (const Device& device : devices) {
    std::shared_ptr<const GpuConstants>& constants =
        uploaded[device.cuda_index];
    if (constants == nullptr) {
      ISOFEED_ASSIGN_OR_RETURN(
          constants, GpuConstants::Upload(device.cuda_index, format, resident));
    }
    auto lane = std::make_unique<GpuLane>();
    ISOFEED_RETURN_IF_ERROR(lane->Start(constants, device.stream));
    lanes.push_back(std::move(lane));
  }
  return lanes;
}

}  // namespace isofeed::internal
