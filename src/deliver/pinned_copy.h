#ifndef ISOFEED_SRC_DELIVER_PINNED_COPY_H_
#define ISOFEED_SRC_DELIVER_PINNED_COPY_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

#include "src/load/context.h"
#include "src/load/prefetch.h"

namespace isofeed::internal {

// Shorter rows have too few whole cache lines to gain from GatherToPinned.
inline constexpr size_t kLongRowBytes = 8 * kCacheLine;

template <bool kBypassCache>
void CopyLine(std::byte* to, const std::byte* from) {
#ifdef __x86_64__
  if constexpr (kBypassCache) {
    for (size_t i = 0; i < kCacheLine / sizeof(__m128i); ++i)
      _mm_stream_si128(
          reinterpret_cast<__m128i*>(to) + i,
          _mm_loadu_si128(reinterpret_cast<const __m128i*>(from) + i));
    return;
  }
#endif
  PrefetchForLater(to + 32 * kCacheLine);
  std::memcpy(to, from, kCacheLine);
}

// Copies long borrowed rows to a buffer that only a GPU will read. A core's
// speed is limited by how many cache misses it has in flight. So with each
// cache line that is copied, a line further on is prefetched, even if that lies
// in a later row.
template <bool kBypassCache>
void GatherToPinned(std::byte* base, size_t row_bytes,
                    absl::Span<const RowRef> rows, const Cell* cells) {
  constexpr size_t kBytesAhead = 8192;
  const size_t rows_ahead = kBytesAhead / row_bytes;
  const size_t shift = kBytesAhead % row_bytes;
  const auto address = [&](size_t row) {
    return reinterpret_cast<uintptr_t>(
        cells[std::min(row, rows.size() - 1)].data);
  };
  for (size_t i = 0; i < rows.size(); ++i) {
    std::byte* to = base + rows[i].id * row_bytes;
    const std::byte* from = cells[i].data;
    if (from == to || from == nullptr) continue;
    const uintptr_t near = address(i + rows_ahead) + shift;
    const uintptr_t far = address(i + rows_ahead + 1) + shift - row_bytes;
    size_t done = -reinterpret_cast<uintptr_t>(to) % kCacheLine;
    std::memcpy(to, from, done);
    for (; done + kCacheLine <= row_bytes; done += kCacheLine) {
      PrefetchForLater(reinterpret_cast<const void*>(
          (done + shift < row_bytes ? near : far) + done));
      CopyLine<kBypassCache>(to + done, from + done);
    }
    std::memcpy(to + done, from + done, row_bytes - done);
  }
#ifdef __x86_64__
  if (kBypassCache) _mm_sfence();  // A lock does not order these stores.
#endif
}

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_DELIVER_PINNED_COPY_H_
