#include "src/formats/tables/arrow_module/spare_buffers.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstring>
#include <utility>

#include "arrow/memory_pool.h"

namespace isofeed::internal {

namespace {

constexpr int kLeastSpareBits = 17;
constexpr int kMostSpareBits = 25;
constexpr int64_t kAllSpareBytes = int64_t{128} << 20;
// A buffer is up to a quarter larger than was asked for.
constexpr int kSizesInOctave = 4;

struct SpareSize {
  int64_t bytes;
  // Null for a size that is not kept.
  std::array<std::atomic<uint8_t*>, 8>* spares;
};

std::atomic<int64_t> all_spare_bytes = 0;

SpareSize SpareSizeFor(int64_t size, int64_t alignment) {
  static std::array<std::atomic<uint8_t*>, 8>
      spares[kMostSpareBits - kLeastSpareBits][kSizesInOctave] = {};
  if (size <= 1 << kLeastSpareBits || size > 1 << kMostSpareBits ||
      alignment != arrow::kDefaultBufferAlignment)
    return {size, nullptr};
  const int octave =
      static_cast<int>(std::bit_width(static_cast<uint64_t>(size - 1))) - 1;
  const int64_t step = (int64_t{1} << octave) / kSizesInOctave;
  const int64_t steps = (size - 1) / step;
  return {(steps + 1) * step,
          &spares[octave - kLeastSpareBits][steps - kSizesInOctave]};
}

// A buffer's capacity is kept just before it, and counts that header too.
int64_t HeaderBytes(int64_t alignment) {
  return std::max<int64_t>(alignment, sizeof(int64_t));
}
int64_t& CapacityOf(uint8_t* bytes) {
  return reinterpret_cast<int64_t*>(bytes)[-1];
}

uint8_t* TakeSpare(const SpareSize& size) {
  for (size_t i = 0; size.spares != nullptr && i < size.spares->size(); ++i) {
    if (uint8_t* const spare = (*size.spares)[i].exchange(nullptr)) {
      all_spare_bytes -= size.bytes;
      return spare;
    }
  }
  return nullptr;
}

bool KeepSpare(const SpareSize& size, uint8_t* block) {
  if (size.spares == nullptr) return false;
  const bool has_room = (all_spare_bytes += size.bytes) <= kAllSpareBytes;
  for (std::atomic<uint8_t*>& spare : *size.spares) {
    if (uint8_t* empty = nullptr;
        has_room && spare.compare_exchange_strong(empty, block))
      return true;
  }
  all_spare_bytes -= size.bytes;
  return false;
}

// Gives the whole pages of [begin, end) back to the kernel.
void ReleasePages(uint8_t* begin, const uint8_t* end) {
  const auto page = static_cast<uintptr_t>(getpagesize());
  begin += -reinterpret_cast<uintptr_t>(begin) % page;
  if (end > begin) madvise(begin, (end - begin) / page * page, MADV_DONTNEED);
}

}  // namespace

arrow::Status AllocateFromSpares(int64_t size, int64_t alignment,
                                 uint8_t** out) {
  const SpareSize own = SpareSizeFor(size + HeaderBytes(alignment), alignment);
  uint8_t* block = TakeSpare(own);
  if (block == nullptr)
    ARROW_RETURN_NOT_OK(
        arrow::system_memory_pool()->Allocate(own.bytes, alignment, &block));
  *out = block + HeaderBytes(alignment);
  CapacityOf(*out) = own.bytes;
  return arrow::Status::OK();
}

// Arrow doubles a column's buffer as its pages come, and then shrinks it to
// fit. Room for two more doublings saves most of those copies. It costs only
// addresses, because pages that the column does not fill are given back.
arrow::Status ReallocateFromSpares(int64_t old_size, int64_t new_size,
                                   int64_t alignment, uint8_t** bytes) {
  const bool is_middling = SpareSizeFor(new_size, alignment).spares != nullptr;
  const int64_t room = CapacityOf(*bytes) - HeaderBytes(alignment);
  if (is_middling && new_size <= room) {
    if (new_size < old_size)
      ReleasePages(*bytes + new_size + new_size / 8, *bytes + room);
    return arrow::Status::OK();
  }
  const int64_t wanted = is_middling && new_size <= (1 << kMostSpareBits) / 8
                             ? 4 * new_size
                             : new_size;
  uint8_t* moved = nullptr;
  ARROW_RETURN_NOT_OK(AllocateFromSpares(wanted, alignment, &moved));
  std::memcpy(moved, *bytes, std::min(old_size, new_size));
  FreeToSpares(std::exchange(*bytes, moved), alignment);
  return arrow::Status::OK();
}

void FreeToSpares(uint8_t* bytes, int64_t alignment) {
  const int64_t capacity = CapacityOf(bytes);
  uint8_t* const block = bytes - HeaderBytes(alignment);
  if (!KeepSpare(SpareSizeFor(capacity, alignment), block))
    arrow::system_memory_pool()->Free(block, capacity, alignment);
}

}  // namespace isofeed::internal
