#ifndef ISOFEED_SRC_LOAD_PREFETCH_H_
#define ISOFEED_SRC_LOAD_PREFETCH_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "src/load/context.h"

namespace isofeed::internal {

inline constexpr size_t kCacheLine = 64;
// More at once would only wait for each other.
inline constexpr size_t kMostPrefetchBytes = 16 * kCacheLine;

// Memory serves several pages at once faster than one. So the loops over longer
// rows take a line of each of this many in turn, and for each line ask for one
// of the next group.
inline constexpr size_t kRowsSideBySide = 4;
// A longer row would leave the cache again before its turn.
inline constexpr size_t kLongestRowAhead = size_t{32} << 10;

// Starts loading a line into the second cache, which can have more misses in
// flight than the first.
inline void PrefetchForLater(const void* line) {
  __builtin_prefetch(line, /*write=*/0, /*locality=*/2);
}

// Starts loading the lines that hold these bytes.
inline void PrefetchBytes(const std::byte* data, size_t size) {
  const auto begin = reinterpret_cast<uintptr_t>(data);
  for (uintptr_t line = begin & ~(kCacheLine - 1); line < begin + size;
       line += kCacheLine) {
    __builtin_prefetch(reinterpret_cast<const void*>(line));
    // GCC takes a function that only prefetches for one without any effect, and
    // drops its calls.
    asm volatile("");
  }
}

// Shuffled rows are scattered, so the hardware cannot guess the next one. Call
// this before reading cells[row], to start loading a row a little further on.
inline void PrefetchAhead(const Cell* cells, size_t row, size_t count,
                          size_t row_bytes) {
  const size_t ahead = row + (row_bytes <= kCacheLine ? 12
                              : row_bytes <= 1024     ? 3
                              : row_bytes <= 8192     ? 2
                                                      : 1);
  if (ahead >= count || cells[ahead].data == nullptr) return;
  PrefetchBytes(cells[ahead].data, std::min(row_bytes, kMostPrefetchBytes));
}

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_LOAD_PREFETCH_H_
