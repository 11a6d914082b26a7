#include "src/store/fetch/transfer_memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <new>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "src/base/fork.h"

namespace isofeed::internal {

namespace {

// malloc reuses smaller buffers well enough.
constexpr size_t kSmallestSpare = size_t{64} << 10;
constexpr size_t kMostSpareBytes = size_t{32} << 20;

struct SpareBuffers {
  struct Buffer {
    std::byte* bytes;
    size_t capacity;
  };

  // With this much room, freeing a buffer never has to allocate.
  SpareBuffers() { buffers.reserve(kMostSpareBytes / kSmallestSpare + 1); }

  std::mutex mutex;
  // The one that was freed longest ago is first.
  std::vector<Buffer> buffers ABSL_GUARDED_BY(mutex);
  size_t total_bytes ABSL_GUARDED_BY(mutex) = 0;
};

// Gives null if no spare buffer is of about that size.
TransferMemory TakeSpareBuffer(size_t size) {
  SpareBuffers& spares = PerProcess<SpareBuffers>();
  const std::lock_guard lock(spares.mutex);
  const auto found = std::find_if(
      spares.buffers.rbegin(), spares.buffers.rend(), [&](const auto& buffer) {
        return buffer.capacity >= size && buffer.capacity <= size + size / 4;
      });
  if (found == spares.buffers.rend()) return {nullptr, {}};
  const auto [bytes, capacity] = *found;
  spares.buffers.erase(std::prev(found.base()));
  spares.total_bytes -= capacity;
  return {bytes, {capacity}};
}

}  // namespace

void RecycleTransferMemory::operator()(std::byte* bytes) const {
  if (capacity < kSmallestSpare) return std::free(bytes);
  SpareBuffers& spares = PerProcess<SpareBuffers>();
  const std::lock_guard lock(spares.mutex);
  spares.buffers.push_back({bytes, capacity});
  spares.total_bytes += capacity;
  while (spares.total_bytes > kMostSpareBytes) {
    std::free(spares.buffers.front().bytes);
    spares.total_bytes -= spares.buffers.front().capacity;
    spares.buffers.erase(spares.buffers.begin());
  }
}

TransferMemory NewTransferMemory(size_t size) {
  constexpr size_t kHugePage = size_t{2} << 20;
  if (size >= kSmallestSpare) {
    if (TransferMemory spare = TakeSpareBuffer(size)) return spare;
  }
  const bool is_huge = size >= kHugePage;
  // A little more room lets a slightly larger transfer use the buffer later.
  const size_t capacity = is_huge
                              ? (size + kHugePage - 1) / kHugePage * kHugePage
                              : size + size / 16;
  void* const bytes =
      is_huge ? std::aligned_alloc(kHugePage, capacity) : std::malloc(capacity);
  if (bytes == nullptr) throw std::bad_alloc();
  // A huge page is resident as a whole, so one that would stay mostly empty is
  // not asked for.
  if (is_huge)
    madvise(bytes, (size + kHugePage / 2) / kHugePage * kHugePage,
            MADV_HUGEPAGE);
  return {static_cast<std::byte*>(bytes), {capacity}};
}

}  // namespace isofeed::internal
