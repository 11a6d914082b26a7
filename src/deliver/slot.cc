#include "src/deliver/slot.h"

#include "absl/strings/string_view.h"
#include "src/base/features.h"
#include "src/base/status.h"

namespace isofeed::internal {

absl::Status OutOfBatchMemory(const char* kind, size_t bytes) {
  const bool on_host = absl::string_view(kind) != "device";
  return absl::ResourceExhaustedError(
      absl::StrCat("cannot allocate ", bytes >> 20, " MiB of ", kind,
                   " memory; lower the batch size",
                   on_host ? " or the prefetch depth"
                           : ", the prefetch depth or resident_bytes"));
}

size_t Slot::LoadedBytes() const {
  size_t bytes = sizeof(Slot) + plan.rows.pieces().size() * sizeof(Piece);
  for (const BatchSlice& slice : slices) {
    bytes += slice.bytes;
    // Ragged values come last, and their chunks keep a copy of them.
    for (const BatchSlice::Place& place : slice.places) {
      if (place.values_offset == 0) continue;
      bytes += slice.bytes - place.values_offset;
      break;
    }
  }
  return bytes;
}

void BatchSlice::LayOut(const BatchFormat& format,
                        absl::Span<const uint32_t> padded_lengths) {
  places.resize(format.columns.size());
  tensors.resize(format.columns.size());
  mask.dtype = DType::kBool;
  mask.shape.assign(1, rows);
  bytes = AlignUp(rows + 1);  // Never empty, so that no tensor is null.
  for (size_t i = 0; i < places.size(); ++i) {
    const ColumnFormat& column = format.columns[i];
    const Feature& feature = format.schema[i];
    const bool ragged = column.kind == ColumnFormat::Kind::kRagged;
    Tensor& tensor = tensors[i];
    tensor.dtype = feature.dtype;
    tensor.shape.assign(ragged ? 0 : 1, rows);
    tensor.shape.insert(tensor.shape.end(), feature.shape.begin(),
                        feature.shape.end());

    Place& place = places[i] = {.offset = bytes,
                                .row_bytes = ragged || column.gpu_gathers()
                                                 ? sizeof(int64_t)
                                                 : column.loaded_unit};
    if (column.kind == ColumnFormat::Kind::kPadded) {
      tensor.shape[1] =
          padded_lengths.empty() ? 0 : padded_lengths[column.pad_index];
      place.row_bytes *= tensor.shape[1];
    }
    bytes = AlignUp(bytes + place.row_bytes * (ragged ? rows + 1 : rows));
  }
  if (format.mixed_features.empty()) return;
  draws_offset = bytes;
  bytes = AlignUp(bytes + (rows / 2 + 1) * sizeof(PairDraw));
  for (const MixedFeature& mixed : format.mixed_features) {
    places[mixed.index].partners_offset = bytes;
    bytes = AlignUp(bytes + 2 * UnitBytes(format.schema[mixed.index]));
  }
}

void BatchSlice::PointTensorsAt(std::byte* buffer) {
  mask.data = buffer;
  cu_seqlens.data = buffer + cu_seqlens_offset;
  for (size_t i = 0; i < places.size(); ++i) {
    const bool ragged = places[i].values_offset != 0;
    tensors[i].data =
        buffer + (ragged ? places[i].values_offset : places[i].offset);
    tensors[i].offsets =
        ragged ? reinterpret_cast<const int64_t*>(buffer + places[i].offset)
               : nullptr;
  }
}

}  // namespace isofeed::internal
