#ifndef ISOFEED_SRC_IMAGE_DEVICE_STEPS_H_
#define ISOFEED_SRC_IMAGE_DEVICE_STEPS_H_

// What one team does in each step of an image's job.

#include <cstdint>

#include "src/image/device/find_blocks.h"
#include "src/image/device/passes.h"
#include "src/image/device/transform_blocks.h"

namespace isofeed::internal::image::device {

ISOFEED_PORTABLE void RunFindStep(const Task& task,
                                  BlockFinder::Memory& memory) {
  Team<kFindLanes>::Each(
      [&](int lane) { PreparePasses(task, lane, kFindLanes); });
  BlockFinder(task, memory).Run();
}

ISOFEED_PORTABLE void RunTransformStep(const Task& task, uint32_t tile,
                                       BlockTransformer::Memory& memory) {
  BlockTransformer(task, memory).Run(tile);
}

ISOFEED_PORTABLE void RunPassStep(const Task& task, int step, uint32_t tile,
                                  EffectMemory& memory) {
  RunPass(task, step - kFirstPassStep, tile, memory);
}

}  // namespace isofeed::internal::image::device

#endif  // ISOFEED_SRC_IMAGE_DEVICE_STEPS_H_
