#ifndef ISOFEED_SRC_DELIVER_STAGING_H_
#define ISOFEED_SRC_DELIVER_STAGING_H_

#include <cstddef>
#include <memory>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "isofeed/pipeline/device.h"

namespace isofeed::internal {

struct BatchSlice;

// The buffers behind one slice of one slot, on the host and on the slice's
// device. Over and over, they are acquired, filled, submitted, used and
// released.
class Staging {
 public:
  virtual ~Staging() = default;

  // Waits until the host may overwrite the buffer.
  virtual absl::Status Acquire() { return absl::OkStatus(); }

  // Makes room for the slice as it is laid out now, and returns the buffer to
  // load into. Its first `keep` bytes survive.
  virtual absl::StatusOr<std::byte*> Reserve(const BatchSlice& slice,
                                             size_t keep) = 0;

  // Returns a buffer of at least `bytes`, for the jobs of the slice's
  // DeviceRows.
  virtual absl::StatusOr<absl::Span<std::byte>> ReserveJobs(size_t bytes) = 0;

  // Starts sending the loaded bytes to the device, and points the slice's
  // tensors at where they will be.
  virtual absl::Status Submit(BatchSlice& slice) = 0;

  // Whether the device has run the submitted jobs, and has said which of them
  // it refused. If `wait` is set, it waits for that.
  virtual absl::StatusOr<bool> HasAnswered(bool /*wait*/) { return true; }

  // Makes a consumer's CUDA stream wait until the data has arrived. The buffers
  // will not be reused before that stream has done the work that it holds at
  // Release.
  virtual absl::Status UseOn(CUstream_st* /*stream*/) {
    return absl::OkStatus();
  }
  // Says that the consumer has let go of the batch.
  virtual void Release() {}

  // Copies bytes of a delivered tensor. On a GPU, the copy is queued on
  // `stream`.
  virtual absl::Status Copy(void* to, const void* from, size_t bytes,
                            CUstream_st* stream) = 0;
};

// One replica's way to its device. It makes that replica's Staging for each
// slot, and holds what they share.
class DeviceRoute {
 public:
  virtual ~DeviceRoute() = default;
  virtual absl::StatusOr<std::unique_ptr<Staging>> NewStaging() = 0;

  // Reserves the scratch memory with which the route runs device stages. Call
  // it before NewStaging.
  virtual absl::Status ReserveWorkspace(size_t bytes) = 0;

  // Whether the trainer's device is still behind by at least `batches` batches,
  // which the trainer's host thread has already released. Requires a call of
  // ReserveWorkspace first. Thread-safe.
  virtual bool TrainerHasQueued(int /*batches*/) { return false; }
};

std::unique_ptr<DeviceRoute> MakeHostRoute();

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_DELIVER_STAGING_H_
