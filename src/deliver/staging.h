#ifndef ISOFEED_SRC_DELIVER_STAGING_H_
#define ISOFEED_SRC_DELIVER_STAGING_H_

#include <cstddef>
#include <memory>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "isofeed/pipeline/device.h"

namespace isofeed::internal {

struct BatchSlice;

// The buffers behind one replica's part of one slot. Over and over, they are
// acquired, filled, submitted, used and released.
class Staging {
 public:
  virtual ~Staging() = default;

  // Waits until the host may overwrite the buffer.
  virtual absl::Status Acquire() { return absl::OkStatus(); }

  // Makes room for the slice as it is laid out now, and returns the buffer to
  // load into. Its first `keep` bytes survive.
  virtual absl::StatusOr<std::byte*> Reserve(const BatchSlice& slice,
                                             size_t keep) = 0;

  // The buffer for the jobs of the slice's DeviceRows, of at least this size.
  virtual absl::StatusOr<absl::Span<std::byte>> ReserveJobs(size_t bytes) = 0;

  // Starts the loaded bytes on their way, and points the tensors at them.
  virtual absl::Status Submit(BatchSlice& slice) = 0;

  // Whether the device has run the submitted jobs, and its answer is back.
  virtual absl::StatusOr<bool> HasAnswered(bool /*wait*/) { return true; }

  // Orders a consumer's stream after the data, and reuse after that stream.
  virtual absl::Status UseOn(CUstream_st* /*stream*/) {
    return absl::OkStatus();
  }
  virtual void Release() {}

  virtual absl::Status Copy(void* to, const void* from, size_t bytes,
                            CUstream_st* stream) = 0;
};

// One replica's way to its device.
class DeviceRoute {
 public:
  virtual ~DeviceRoute() = default;
  virtual absl::StatusOr<std::unique_ptr<Staging>> NewStaging() = 0;

  // Lets the route run device stages. Call it before NewStaging.
  virtual absl::Status ReserveWorkspace(size_t bytes) = 0;

  // Whether the trainer's device has yet to finish so many of the batches that
  // its host thread has released. Requires a workspace. Thread-safe.
  virtual bool TrainerHasQueued(int /*batches*/) { return false; }
};

std::unique_ptr<DeviceRoute> MakeHostRoute();

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_DELIVER_STAGING_H_
