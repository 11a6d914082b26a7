#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "src/base/status.h"
#include "src/deliver/slot.h"
#include "src/deliver/staging.h"

namespace isofeed::internal {

namespace {

class HostStaging final : public Staging {
 public:
  ~HostStaging() override { std::free(buffer_); }

  absl::StatusOr<std::byte*> Reserve(const Shard& shard, size_t keep) override {
    if (shard.bytes <= capacity_) return buffer_;
    constexpr size_t kHugePage = size_t{2} << 20;
    const size_t wanted = GrownCapacity(capacity_, shard.bytes);
    // A huge page is resident as a whole, so spare room is no reason for one.
    const size_t alignment =
        shard.bytes >= kHugePage / 4 ? kHugePage : kTensorAlignment;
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

  absl::Status Submit(Shard& shard) override {
    shard.PointTensorsAt(buffer_);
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
};

class HostLane final : public Lane {
 public:
  absl::StatusOr<std::unique_ptr<Staging>> NewStaging() override {
    return std::make_unique<HostStaging>();
  }
};

}  // namespace

std::unique_ptr<Lane> MakeHostLane() { return std::make_unique<HostLane>(); }

}  // namespace isofeed::internal
