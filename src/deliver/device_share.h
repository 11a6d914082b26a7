#ifndef ISOFEED_SRC_DELIVER_DEVICE_SHARE_H_
#define ISOFEED_SRC_DELIVER_DEVICE_SHARE_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "isofeed/pipeline/iterator.h"
#include "src/compile/compiled_pipeline.h"
#include "src/deliver/slot.h"

namespace isofeed::internal {

// The features whose rows a run may leave to its device. It is an error if
// `decode_on` asks for the GPU and the run cannot use it.
absl::StatusOr<std::vector<DeviceColumn>> ChooseDeviceColumns(
    const CompiledPipeline& pipeline, const BatchFormat& format, bool on_gpu,
    DecodeOn decode_on);

// Decides which rows go to the device stages, and gives them their memory. It
// affects only speed. Thread-safe.
class DeviceShare {
 public:
  // `format` must have device columns, and `rows` is the most in a slice.
  DeviceShare(const BatchFormat& format, size_t rows, DecodeOn decode_on);

  // Equip reserves a route's workspace, and Open a slice's job buffer. Call
  // them before the route or the slice is used. If memory runs out, and
  // `decode_on` did not ask for the GPU, they leave the rest of the run to the
  // CPU.
  absl::Status Equip(DeviceRoute& route);
  absl::Status Open(BatchSlice& slice, bool again);

  // Whether rows that are loaded now should go to the device. Unless the GPU
  // was asked for, they do only if the trainer would otherwise wait for them:
  // `shortfall` is above 0, and the trainer's device has fewer than that many
  // batches left to work on.
  bool TakesRows(DeviceRoute& route, int shortfall) const;

  // Learns how much room a slice's jobs need.
  void Observe(const BatchSlice& slice);

 private:
  absl::Status GiveUpIfAllowed(const absl::Status& status);

  const BatchFormat& format_;
  const bool forced_;
  const size_t workspace_bytes_;
  std::atomic<size_t> job_bytes_ = 0;
  std::atomic<bool> gave_up_ = false;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_DELIVER_DEVICE_SHARE_H_
