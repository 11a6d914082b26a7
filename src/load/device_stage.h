#ifndef ISOFEED_SRC_LOAD_DEVICE_STAGE_H_
#define ISOFEED_SRC_LOAD_DEVICE_STAGE_H_

#include <cstddef>
#include <cstdint>

#include "src/load/device_task.h"

namespace isofeed::internal {

// A stage that can leave a row for the device (the GPU) to finish. In place of
// the cell, which must have a fixed size, the stage writes a job that describes
// the work. The device then makes exactly the bytes that the stage would have
// made, or refuses the job, and the row is loaded again on the CPU. So any row
// may go either way, and only the CPU ever calls a record bad.
class DeviceStage {
 public:
  // Which set of kernels runs this stage's jobs.
  virtual DeviceProgram program() const = 0;

  // Does on the CPU what the program's kernels do, from the same source code.
  virtual void RunOnHost(const DeviceLaunch& launch) const = 0;

 protected:
  ~DeviceStage() = default;
};

// Collects the jobs that stages write for one chunk of rows. A `row_id` is a
// RowRef::id.
class Offload {
 public:
  // Whether the device should finish this row of this stage.
  virtual bool Wants(const DeviceStage& stage, uint32_t row_id) const = 0;

  // Uninitialised room for a job, aligned to kJobAlignment. Null if the job
  // does not fit, in which case the stage makes the cell itself.
  virtual std::byte* Reserve(size_t job_bytes, size_t workspace_bytes) = 0;

  // Hands over a job that was written into room from Reserve. The stage must
  // still allocate the cell, but leaves its bytes unwritten.
  virtual void Add(const DeviceStage& stage, uint32_t row_id,
                   const std::byte* job) = 0;

 protected:
  ~Offload() = default;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_LOAD_DEVICE_STAGE_H_
