#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "src/base/status.h"
#include "src/deliver/slot.h"
#include "src/deliver/staging.h"

namespace isofeed::internal {

namespace {

// Uninitialised memory for the device stages, which only tests run on the host.
struct alignas(kJobAlignment) JobLine {
  std::byte bytes[kJobAlignment];
};

std::unique_ptr<JobLine[]> NewJobMemory(size_t bytes) {
  return std::unique_ptr<JobLine[]>(new JobLine[bytes / sizeof(JobLine) + 1]);
}

class HostStaging final : public Staging {
 public:
  explicit HostStaging(size_t workspace_bytes)
      : workspace_bytes_(workspace_bytes) {}
  ~HostStaging() override { std::free(buffer_); }

  absl::StatusOr<std::byte*> Reserve(const BatchSlice& slice,
                                     size_t keep) override {
    if (slice.bytes <= capacity_) return buffer_;
    constexpr size_t kHugePage = size_t{2} << 20;
    const size_t wanted = GrownCapacity(capacity_, slice.bytes);
    // A huge page is resident as a whole, so spare room is no reason for one.
    const size_t alignment =
        slice.bytes >= kHugePage / 4 ? kHugePage : kTensorAlignment;
    const size_t capacity = AlignUp(wanted, alignment);
    auto* buffer =
        static_cast<std::byte*>(std::aligned_alloc(alignment, capacity));
    if (buffer == nullptr) return OutOfBatchMemory("host", capacity);
    if (alignment == kHugePage) madvise(buffer, capacity, MADV_HUGEPAGE);
    std::copy_n(buffer_, keep, buffer);
    std::free(buffer_);
    capacity_ = capacity;
    return buffer_ = buffer;
  }

  absl::StatusOr<absl::Span<std::byte>> ReserveJobs(size_t bytes) override {
    jobs_ = NewJobMemory(bytes);
    return absl::MakeSpan(reinterpret_cast<std::byte*>(jobs_.get()), bytes);
  }

  absl::Status Submit(BatchSlice& slice) override {
    if (slice.device_jobs() > 0)
      slice.device_rows->RunOnHost(
          slice,
          reinterpret_cast<std::byte*>(NewJobMemory(workspace_bytes_).get()));
    slice.PointTensorsAt(buffer_);
    return absl::OkStatus();
  }

  absl::Status Copy(void* to, const void* from, size_t bytes,
                    CUstream_st* /*stream*/) override {
    std::memcpy(to, from, bytes);
    return absl::OkStatus();
  }

 private:
  std::byte* buffer_ = nullptr;
  size_t capacity_ = 0;
  size_t workspace_bytes_;
  std::unique_ptr<JobLine[]> jobs_;
};

class HostRoute final : public DeviceRoute {
 public:
  absl::StatusOr<std::unique_ptr<Staging>> NewStaging() override {
    return std::make_unique<HostStaging>(workspace_bytes_);
  }

  absl::Status ReserveWorkspace(size_t bytes) override {
    workspace_bytes_ = bytes;
    return absl::OkStatus();
  }

 private:
  size_t workspace_bytes_ = 0;
};

}  // namespace

std::unique_ptr<DeviceRoute> MakeHostRoute() {
  return std::make_unique<HostRoute>();
}

}  // namespace isofeed::internal
