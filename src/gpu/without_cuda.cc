#include "src/base/status.h"
#include "src/deliver/gpu_routes.h"
#include "src/deliver/trace.h"

namespace isofeed {

int CudaDeviceCount() { return 0; }

namespace internal {

TraceRange::TraceRange(const char* /*name*/) {}
TraceRange::~TraceRange() = default;

absl::StatusOr<std::vector<std::unique_ptr<DeviceRoute>>> MakeGpuRoutes(
    const std::vector<Device>& devices, const BatchFormat& /*format*/,
    const GatheredSources& /*sources*/) {
  return Refused("cannot use GPU ", devices[0].cuda_index,
                 ": isofeed was built without CUDA; rebuild it with nvcc on "
                 "PATH, or deliver to the host");
}

}  // namespace internal

}  // namespace isofeed
