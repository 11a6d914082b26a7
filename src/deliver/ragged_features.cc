#include "src/deliver/ragged_features.h"

#include <algorithm>

#include "src/base/status.h"
#include "src/deliver/cu_seqlens.h"

namespace isofeed::internal {

absl::Status GatherRagged(const CompiledPipeline& pipeline, BatchSlice& slice) {
  const BatchFormat& format = *slice.slot->format;
  const size_t keep = slice.bytes;
  const auto cells_of = [&](size_t feature) {
    const size_t first = slice.valid_rows == 0
                             ? 0
                             : slice.first_row - slice.slot->plan.first_row;
    return absl::MakeConstSpan(slice.slot->ragged_cells[feature])
        .subspan(first, slice.valid_rows);
  };
  for (size_t feature = 0; feature < slice.places.size(); ++feature) {
    const ColumnFormat& column = format.columns[feature];
    if (column.kind != ColumnFormat::Kind::kRagged) continue;
    auto* offsets =
        reinterpret_cast<int64_t*>(slice.host + slice.places[feature].offset);
    size_t length = offsets[0] = 0;
    for (const Cell& cell : cells_of(feature))
      *++offsets = length += cell.size / column.loaded_unit;
    std::fill_n(offsets + 1, slice.rows - slice.valid_rows, length);
    slice.tensors[feature].shape[0] = length;
    slice.places[feature].values_offset = slice.bytes;
    slice.bytes = AlignUp(slice.bytes + length * column.loaded_unit);
  }
  const auto& segments = pipeline.segments;
  if (segments) PlaceCuSeqlens(cells_of(segments->feature), slice);
  ISOFEED_ASSIGN_OR_RETURN(slice.host, slice.staging->Reserve(slice, keep));
  for (size_t feature = 0; feature < slice.places.size(); ++feature) {
    if (format.columns[feature].kind != ColumnFormat::Kind::kRagged) continue;
    std::byte* next = slice.host + slice.places[feature].values_offset;
    for (const Cell& cell : cells_of(feature))
      next = std::copy_n(cell.data, cell.size, next);
  }
  return segments ? WriteCuSeqlens(cells_of(segments->feature),
                                   segments->row_length, slice)
                  : absl::OkStatus();
}

}  // namespace isofeed::internal
