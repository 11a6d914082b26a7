#ifndef ISOFEED_SRC_LOAD_PREFETCH_H_
#define ISOFEED_SRC_LOAD_PREFETCH_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "src/load/context.h"

namespace isofeed::internal {

// Starts loading the lines that hold these bytes.
inline void PrefetchBytes(const std::byte* data, size_t size) {
  constexpr uintptr_t kLine = 64;
  const auto begin = reinterpret_cast<uintptr_t>(data);
  for (uintptr_t line = begin & ~(kLine - 1); line < begin + size;
       line += kLine) {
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
  constexpr size_t kLine = 64;
  constexpr size_t kMostBytes = 16 * kLine;
  const size_t ahead = row + (row_bytes <= kLine        ? 12
                              : row_bytes <= kMostBytes ? 3
                                                        : 1);
  if (ahead >= count || cells[ahead].data == nullptr) return;
  PrefetchBytes(cells[ahead].data, std::min(row_bytes, kMostBytes));
}

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_LOAD_PREFETCH_H_
