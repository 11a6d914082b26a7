#include "src/gpu/pinned_source.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "absl/base/thread_annotations.h"
#include "src/base/status.h"
#include "src/gpu/gpu.h"

namespace isofeed::internal {

namespace {

// CUDA refuses to register memory twice, so all of a process's iterators share
// these ranges. No two overlap.
struct Registry {
  struct Range {
    const std::byte* end;
    int users;
  };

  std::mutex mutex;
  std::map<const std::byte*, Range> ranges_by_start ABSL_GUARDED_BY(mutex);
};

Registry& TheRegistry() {
  static auto* const registry = new Registry;
  return *registry;
}

absl::Status Register(const std::byte* begin, const std::byte* end) {
  void* const start = const_cast<std::byte*>(begin);
  // Only with the last flag does CUDA take a file that is mapped for reading.
  cudaError_t error =
      cudaHostRegister(start, end - begin,
                       cudaHostRegisterPortable | cudaHostRegisterMapped |
                           cudaHostRegisterReadOnly);
  if (error == cudaSuccess) {
    void* on_gpu = nullptr;
    error = cudaHostGetDevicePointer(&on_gpu, start, 0);
    if (error == cudaSuccess && on_gpu == start) return absl::OkStatus();
    if (error == cudaSuccess) error = cudaErrorNotSupported;
    cudaHostUnregister(start);
  }
  const absl::Status status = CudaStatus(error, "pin a source");
  return {status.code(),
          absl::StrCat(status.message(), " (", end - begin,
                       " bytes); leave pinned_source_bytes out")};
}

}  // namespace

absl::StatusOr<std::unique_ptr<PinnedSource>> PinnedSource::Pin(
    absl::Span<const std::byte> memory) {
  // The GPU reads words of this size, and none may lie in two ranges.
  constexpr uintptr_t kWordBytes = 16;
  const size_t before = reinterpret_cast<uintptr_t>(memory.data()) % kWordBytes;
  if (!memory.empty())
    memory = {
        memory.data() - before,
        (before + memory.size() + kWordBytes - 1) / kWordBytes * kWordBytes};
  std::unique_ptr<PinnedSource> pinned(new PinnedSource);
  const std::lock_guard lock(TheRegistry().mutex);
  auto& ranges = TheRegistry().ranges_by_start;
  for (const std::byte* next = memory.begin(); next < memory.end();) {
    const auto later = ranges.upper_bound(next);
    if (later == ranges.begin() || std::prev(later)->second.end <= next) {
      const std::byte* const end = later == ranges.end()
                                       ? memory.end()
                                       : std::min(memory.end(), later->first);
      ISOFEED_RETURN_IF_ERROR(Register(next, end));
      ranges[next] = {end, 0};
    }
    auto& [start, range] = *std::prev(later);
    ++range.users;
    pinned->ranges_.push_back(start);
    next = range.end;
  }
  return pinned;
}

PinnedSource::~PinnedSource() {
  const std::lock_guard lock(TheRegistry().mutex);
  auto& ranges = TheRegistry().ranges_by_start;
  for (const std::byte* start : ranges_) {
    if (--ranges[start].users > 0) continue;
    cudaHostUnregister(const_cast<std::byte*>(start));
    ranges.erase(start);
  }
}

}  // namespace isofeed::internal
