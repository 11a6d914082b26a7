#ifndef ISOFEED_SRC_DELIVER_GPU_ROUTES_H_
#define ISOFEED_SRC_DELIVER_GPU_ROUTES_H_

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "src/deliver/format.h"
#include "src/deliver/resident.h"
#include "src/deliver/staging.h"

namespace isofeed::internal {

// The source memory that GPUs gather rows from.
struct GatheredSources {
  // Each GPU keeps a copy of `resident`, and reads `pinned` from the host.
  const ResidentImage& resident;
  const ResidentImage& pinned;
  // Keeps the pinned memory alive for as long as a GPU may read it.
  std::shared_ptr<const void> owner;
};

// One route for each entry of `devices`. Routes to one GPU share its copy of
// the resident image.
absl::StatusOr<std::vector<std::unique_ptr<DeviceRoute>>> MakeGpuRoutes(
    const std::vector<Device>& devices, const BatchFormat& format,
    const GatheredSources& sources);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_DELIVER_GPU_ROUTES_H_
