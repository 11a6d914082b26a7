#include "src/deliver/host_copy.h"

#include <algorithm>
#include <cstring>

#include "src/load/prefetch.h"

namespace isofeed::internal {

namespace {

// Labels and other scalars are worth a copy of constant size.
template <size_t kKnownBytes>
void CopyOneByOne(std::byte* base, size_t row_bytes,
                  absl::Span<const RowRef> rows, const Cell* cells) {
  if (kKnownBytes != 0) row_bytes = kKnownBytes;
  for (size_t i = 0; i < rows.size(); ++i) {
    std::byte* place = base + rows[i].id * row_bytes;
    if (cells[i].data == place || cells[i].data == nullptr) continue;
    PrefetchAhead(cells, i, rows.size(), row_bytes);
    std::memcpy(place, cells[i].data, row_bytes);
  }
}

void CopySideBySide(std::byte* base, size_t row_bytes,
                    absl::Span<const RowRef> rows, const Cell* cells) {
  std::byte* to[kRowsSideBySide];
  const std::byte* from[kRowsSideBySide];
  const std::byte* later[kRowsSideBySide];
  size_t count = 0;
  for (size_t i = 0; i < rows.size(); ++i) {
    to[count] = base + rows[i].id * row_bytes;
    from[count] = cells[i].data;
    if (from[count] == to[count] || from[count] == nullptr) continue;
    later[count] = i + kRowsSideBySide < rows.size() &&
                           cells[i + kRowsSideBySide].data != nullptr
                       ? cells[i + kRowsSideBySide].data
                       : from[count];
    if (++count < kRowsSideBySide) continue;
    count = 0;
    for (size_t done = 0; done < row_bytes; done += kCacheLine) {
      const size_t at = std::min(done, row_bytes - kCacheLine);
#pragma GCC unroll 4
      for (size_t r = 0; r < kRowsSideBySide; ++r) {
        PrefetchForLater(later[r] + at);
        std::memcpy(to[r] + at, from[r] + at, kCacheLine);
      }
    }
  }
  for (size_t r = 0; r < count; ++r) std::memcpy(to[r], from[r], row_bytes);
}

}  // namespace

void GatherOnHost(std::byte* base, size_t row_bytes,
                  absl::Span<const RowRef> rows, const Cell* cells) {
  const bool middling =
      row_bytes > kMostPrefetchBytes && row_bytes <= kLongestRowAhead;
  const auto copy = middling         ? CopySideBySide
                    : row_bytes == 8 ? CopyOneByOne<8>
                    : row_bytes == 4 ? CopyOneByOne<4>
                    : row_bytes == 1 ? CopyOneByOne<1>
                                     : CopyOneByOne<0>;
  copy(base, row_bytes, rows, cells);
}

}  // namespace isofeed::internal
