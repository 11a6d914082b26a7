#ifndef ISOFEED_SRC_LOAD_DEVICE_TASK_H_
#define ISOFEED_SRC_LOAD_DEVICE_TASK_H_

// What the host and a device share about the rows that a device stage finishes.
// Kernels include this file, so it needs only the standard library.

#include <cstddef>
#include <cstdint>

namespace isofeed::internal {

// Names the kernels that carry out a job.
enum class DeviceProgram { kImage };

inline constexpr int kMaxDeviceSteps = 16;
inline constexpr size_t kJobAlignment = 128;

// A job is all that a device needs to make one cell. It holds no pointers, and
// starts with this outline, which is enough to schedule it.
struct JobOutline {
  // A job is a series of steps. Each is cut into tiles, which may run in any
  // order or at once. The steps that a job lacks have no tiles.
  uint32_t tiles[kMaxDeviceSteps];
  // The scratch memory that the steps need. A multiple of kJobAlignment.
  uint32_t workspace_bytes;
  // Costlier jobs start first, so that none is left to run alone at the end.
  uint32_t cost;
};

// A job, with its places in the memory of the device that runs it.
struct DeviceTask {
  const std::byte* job;
  std::byte* workspace;
  std::byte* out;
  // The device sets this to 1 if it cannot be sure of making what the CPU
  // would. `out` then holds anything, and the CPU loads the row itself.
  uint32_t refused;
};

// One step of several tasks.
struct DeviceLaunch {
  DeviceProgram program;
  int step;
  DeviceTask* tasks;
  uint32_t task_count;
  // For each task, the number of tiles that the tasks before it have.
  const uint32_t* first_tiles;
  uint32_t tile_count;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_LOAD_DEVICE_TASK_H_
