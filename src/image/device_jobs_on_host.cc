#include <memory>

#include "src/image/device/steps.h"
#include "src/image/device_jobs.h"

namespace isofeed::internal::image {

void RunDeviceJobsOnHost(const DeviceLaunch& launch) {
  struct TeamMemory {
    device::BlockFinder::Memory find;
    device::BlockTransformer::Memory transform;
    device::EffectMemory effect;
  };
  // Uninitialised, as on a GPU.
  const std::unique_ptr<TeamMemory> memory(new TeamMemory);
  for (uint32_t i = 0; i < launch.task_count; ++i) {
    const device::Task task(launch.tasks[i]);
    const uint32_t end = i + 1 < launch.task_count ? launch.first_tiles[i + 1]
                                                   : launch.tile_count;
    for (uint32_t tile = 0; tile < end - launch.first_tiles[i]; ++tile) {
      if (launch.step == device::kFindStep) {
        RunFindStep(task, memory->find);
      } else if (launch.step == device::kTransformStep) {
        RunTransformStep(task, tile, memory->transform);
      } else {
        RunPassStep(task, launch.step, tile, memory->effect);
      }
    }
  }
}

}  // namespace isofeed::internal::image
