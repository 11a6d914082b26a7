// Runs the steps of src/image/device, with a block of threads for each tile.

#include "src/gpu/image_kernels.h"
#include "src/image/device/steps.h"

namespace isofeed::internal {

namespace {

namespace device = image::device;

struct Tile {
  device::Task task;
  uint32_t index;
};

// The block's threads look at many tasks at once, so that they wait for memory
// once where a binary search would wait at each turn.
__device__ Tile TileOfBlock(const DeviceLaunch& launch) {
  uint32_t started = 0;
  for (uint32_t first = 0; started == first && first < launch.task_count;
       first += blockDim.x) {
    const uint32_t task = first + threadIdx.x;
    started += __syncthreads_count(task < launch.task_count &&
                                   launch.first_tiles[task] <= blockIdx.x);
  }
  return {device::Task(launch.tasks[started - 1]),
          blockIdx.x - launch.first_tiles[started - 1]};
}

__global__ void __launch_bounds__(device::kFindLanes, 1024 / device::kFindLanes)
    FindKernel(DeviceLaunch launch) {
  extern __shared__ device::FourWords memory[];
  RunFindStep(device::Task(launch.tasks[blockIdx.x]),
              *reinterpret_cast<device::BlockFinder::Memory*>(memory));
}

__global__ void __launch_bounds__(device::kTransformLanes)
    TransformKernel(DeviceLaunch launch) {
  __shared__ device::BlockTransformer::Memory memory;
  const Tile tile = TileOfBlock(launch);
  RunTransformStep(tile.task, tile.index, memory);
}

__global__ void __launch_bounds__(device::kPassLanes, 5)
    PassKernel(DeviceLaunch launch) {
  __shared__ device::EffectMemory memory;
  const Tile tile = TileOfBlock(launch);
  RunPassStep(tile.task, launch.step, tile.index, memory);
}

constexpr size_t kFindBytes = sizeof(device::BlockFinder::Memory);

}  // namespace

cudaError_t LoadImageKernels() {
  cudaFuncAttributes attributes;
  cudaError_t error = cudaFuncSetAttribute(
      FindKernel, cudaFuncAttributeMaxDynamicSharedMemorySize, kFindBytes);
  for (const auto kernel : {FindKernel, TransformKernel, PassKernel}) {
    if (error == cudaSuccess)
      error = cudaFuncGetAttributes(&attributes, kernel);
  }
  return error;
}

cudaError_t LaunchImageStep(const DeviceLaunch& launch, cudaStream_t stream) {
  void* arguments[] = {const_cast<DeviceLaunch*>(&launch)};
  const dim3 blocks(launch.tile_count);
  switch (launch.step) {
    case device::kFindStep:
      return cudaLaunchKernel(FindKernel, blocks, dim3(device::kFindLanes),
                              arguments, kFindBytes, stream);
    case device::kTransformStep:
      return cudaLaunchKernel(TransformKernel, blocks,
                              dim3(device::kTransformLanes), arguments, 0,
                              stream);
    default:
      return cudaLaunchKernel(PassKernel, blocks, dim3(device::kPassLanes),
                              arguments, 0, stream);
  }
}

}  // namespace isofeed::internal
