#ifndef ISOFEED_SRC_LOAD_PREFETCH_H_
#define ISOFEED_SRC_LOAD_PREFETCH_H_

#include <algorithm>
#include <cstddef>

#include "src/load/context.h"

namespace isofeed::internal {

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
  for (size_t at = 0; at < std::min(row_bytes, kMostBytes); at += kLine)
    __builtin_prefetch(cells[ahead].data + at);
}

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_LOAD_PREFETCH_H_
