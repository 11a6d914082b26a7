#ifndef ISOFEED_SRC_GPU_IMAGE_KERNELS_H_
#define ISOFEED_SRC_GPU_IMAGE_KERNELS_H_

#include <cuda_runtime_api.h>

#include "src/load/device_task.h"

namespace isofeed::internal {

// Call it on each GPU before the first launch there.
cudaError_t LoadImageKernels();

cudaError_t LaunchImageStep(const DeviceLaunch& launch, cudaStream_t stream);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_GPU_IMAGE_KERNELS_H_
