#include "src/deliver/cu_seqlens.h"

#include <algorithm>
#include <cstring>

#include "src/base/status.h"

namespace isofeed::internal {

void PlaceCuSeqlens(absl::Span<const Cell> cells, BatchSlice& slice) {
  size_t segments = slice.rows - cells.size();
  for (const Cell& cell : cells)
    segments += std::max<size_t>(cell.size / sizeof(int32_t), 1);
  slice.cu_seqlens.dtype = DType::kInt32;
  slice.cu_seqlens.shape.assign(1, static_cast<int64_t>(segments + 1));
  slice.cu_seqlens_offset = slice.bytes;
  slice.bytes = AlignUp(slice.bytes + slice.cu_seqlens.size_bytes());
}

absl::Status WriteCuSeqlens(absl::Span<const Cell> cells, uint32_t row_length,
                            BatchSlice& slice) {
  if (slice.rows * row_length > INT32_MAX)
    return Invalid("a replica's ", slice.rows, " rows of ", row_length,
                   " tokens are too many for the int32 of cu_seqlens; lower "
                   "the batch size");
  auto* next = reinterpret_cast<int32_t*>(slice.host + slice.cu_seqlens_offset);
  int64_t end = *next = 0;
  slice.max_seqlen = 0;
  const auto add = [&](int64_t length) {
    slice.max_seqlen = std::max(slice.max_seqlen, length);
    *++next = static_cast<int32_t>(end += length);
  };
  for (size_t row = 0; row < slice.rows; ++row) {
    const Cell cell = row < cells.size() ? cells[row] : Cell{nullptr, 0};
    if (cell.size == 0) add(row_length);
    int32_t shortest = 1;
    for (size_t at = 0; at < cell.size; at += sizeof(int32_t)) {
      int32_t length = 0;
      std::memcpy(&length, cell.data + at, sizeof(length));
      shortest = std::min(shortest, length);
      add(length);
    }
    // A kernel that trusts cu_seqlens would read outside the batch.
    if (shortest < 1 || end != static_cast<int64_t>((row + 1) * row_length))
      return Invalid("epoch ", slice.slot->plan.epoch, ", step ",
                     slice.slot->plan.step, ", row ", slice.first_row + row,
                     ": its segment_lengths are not positive numbers that add "
                     "up to ",
                     row_length,
                     "; let no map change that, or leave out cu_seqlens");
  }
  return absl::OkStatus();
}

}  // namespace isofeed::internal
