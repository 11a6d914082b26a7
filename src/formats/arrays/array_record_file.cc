#include "src/formats/arrays/array_record_file.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "src/base/features.h"
#include "src/base/status.h"
#include "src/store/bytes.h"

namespace isofeed::internal {

namespace {

// A scattered cell that spans no more than this is read in one piece.
constexpr uint64_t kNearbyBytes = 64 << 10;

uint64_t SpanOfCell(const ArrayColumn& column) {
  uint64_t span = column.run_bytes;
  for (const ArrayColumn::Axis& axis : column.axes)
    span += (axis.extent - 1) * axis.stride;
  return span;
}

// Calls visit(offset) for each run of a cell, until it returns false.
template <typename Visit>
bool ForEachRun(absl::Span<const ArrayColumn::Axis> axes, uint64_t offset,
                const Visit& visit) {
  if (axes.empty()) return visit(offset);
  for (uint64_t i = 0; i < axes[0].extent; ++i, offset += axes[0].stride) {
    if (!(axes.size() == 1 ? visit(offset)
                           : ForEachRun(axes.subspan(1), offset, visit)))
      return false;
  }
  return true;
}

absl::Status GatherCell(const ArrayColumn& column, uint64_t offset,
                        Arena& arena, std::byte* out) {
  const File& file = *column.file;
  const uint64_t span = SpanOfCell(column);
  const size_t run = column.run_bytes;
  if (file.data() == nullptr && (span > kNearbyBytes || column.axes.empty())) {
    absl::Status status;
    ForEachRun(column.axes, offset, [&](uint64_t at) {
      status = file.ReadAt(at, run, std::exchange(out, out + run));
      return status.ok();
    });
    return status;
  }
  const std::byte* bytes = nullptr;
  ISOFEED_RETURN_IF_ERROR(file.View(offset, span, arena, bytes));
  ForEachRun(column.axes, 0, [&](uint64_t at) {
    std::memcpy(std::exchange(out, out + run), bytes + at, run);
    return true;
  });
  return absl::OkStatus();
}

template <size_t kWidth>
void ReverseEachValue(std::byte* values, size_t bytes) {
  for (size_t i = 0; i < bytes; i += kWidth)
    std::reverse(values + i, values + i + kWidth);
}

std::vector<FilePtr> FilesOfColumns(const std::vector<ArrayColumn>& columns) {
  std::vector<FilePtr> files;
  for (const ArrayColumn& column : columns) {
    if (std::find(files.begin(), files.end(), column.file) == files.end())
      files.push_back(column.file);
  }
  return files;
}

Schema SchemaOfColumns(const std::vector<ArrayColumn>& columns) {
  Schema schema;
  for (const ArrayColumn& column : columns) schema.push_back(column.feature);
  return schema;
}

bool IsStoredAsIs(const ArrayColumn& column) {
  return column.axes.empty() && !column.big_endian;
}

ByteRange FirstRunOf(const ArrayColumn& column, uint64_t record) {
  return {column.file.get(), column.offset + record * column.stride,
          column.run_bytes};
}

class ArrayRecordFile final : public RecordFile {
 public:
  ArrayRecordFile(const std::string& name, uint64_t records,
                  std::vector<ArrayColumn> columns)
      : RecordFile(name, SchemaOfColumns(columns), records,
                   FilesOfColumns(columns)),
        columns_(std::move(columns)) {}

  absl::Status Read(uint64_t record, size_t row, RowSink& sink) const override {
    for (size_t feature = 0; feature < columns_.size(); ++feature) {
      if (!sink.wants(feature)) continue;
      const ArrayColumn& column = columns_[feature];
      const ByteRange range = FirstRunOf(column, record);
      ISOFEED_RETURN_IF_ERROR(
          IsStoredAsIs(column)
              ? PutRange(range, row, feature, sink)
              : Rearrange(column, range.offset, row, feature, sink));
    }
    return absl::OkStatus();
  }

  bool ReadBlock(uint64_t first_record, size_t count, size_t first_row,
                 RowSink& sink) const override {
    for (size_t feature = 0; feature < columns_.size(); ++feature) {
      const ArrayColumn& column = columns_[feature];
      if (sink.wants(feature) &&
          (!IsStoredAsIs(column) || column.stride > kNearbyBytes / 4))
        return false;
    }
    for (size_t feature = 0; feature < columns_.size(); ++feature) {
      if (sink.wants(feature) &&
          !PutBlock(count, first_row, feature, sink, [&](size_t i) {
            return FirstRunOf(columns_[feature], first_record + i);
          }))
        return false;
    }
    return true;
  }

  void Ranges(uint64_t record, const FeatureSet& features,
              ReadHints& hints) const override {
    for (size_t feature = 0; feature < columns_.size(); ++feature) {
      if (!features[feature]) continue;
      const ArrayColumn& column = columns_[feature];
      ForEachRun(column.axes, FirstRunOf(column, record).offset,
                 [&](uint64_t at) {
                   hints.Add({column.file.get(), at, column.run_bytes});
                   return true;
                 });
    }
  }

  std::optional<ByteRange> PlaceOf(uint64_t record,
                                   size_t feature) const override {
    if (!IsStoredAsIs(columns_[feature])) return std::nullopt;
    return FirstRunOf(columns_[feature], record);
  }

  bool AppendMemory(size_t feature,
                    std::vector<MemoryRegion>& memory) const override {
    const ArrayColumn& column = columns_[feature];
    if (!IsStoredAsIs(column) || column.file->data() == nullptr ||
        !column.file->CheckLent(0, column.file->size()).ok())
      return false;
    memory.emplace_back(column.file->data() + column.offset,
                        (size() - 1) * column.stride + column.run_bytes);
    return true;
  }

 private:
  static absl::Status Rearrange(const ArrayColumn& column, uint64_t offset,
                                size_t row, size_t feature, RowSink& sink) {
    const size_t bytes = UnitBytes(column.feature);
    std::byte* cell = sink.Allocate(row, feature, bytes);
    ISOFEED_RETURN_IF_ERROR(GatherCell(column, offset, sink.arena(), cell));
    const size_t width = column.big_endian ? SizeOf(column.feature.dtype) : 1;
    if (width == 2) ReverseEachValue<2>(cell, bytes);
    if (width == 4) ReverseEachValue<4>(cell, bytes);
    if (width == 8) ReverseEachValue<8>(cell, bytes);
    return absl::OkStatus();
  }

  std::vector<ArrayColumn> columns_;
};

// Folds the axes along which runs touch into the run.
void SimplifyColumn(ArrayColumn& column) {
  std::erase_if(column.axes,
                [](const ArrayColumn::Axis& axis) { return axis.extent == 1; });
  while (!column.axes.empty() &&
         column.axes.back().stride == column.run_bytes) {
    column.run_bytes *= column.axes.back().extent;
    column.axes.pop_back();
  }
  if (CellBytesOf(column.feature) == 0) {
    column.axes.clear();
    column.offset = column.stride = column.run_bytes = 0;
  }
  if (SizeOf(column.feature.dtype) == 1) column.big_endian = false;
}

}  // namespace

uint64_t CellBytesOf(const Feature& feature) {
  uint64_t bytes = SizeOf(feature.dtype);
  for (const int64_t extent : feature.shape)
    bytes = SaturatingProduct(bytes, extent);
  return bytes;
}

absl::StatusOr<RecordFilePtr> MakeArrayRecordFile(
    const std::string& name, uint64_t records,
    std::vector<ArrayColumn> columns) {
  uint64_t bytes = 0;
  for (const ArrayColumn& column : columns)
    bytes = SaturatingSum(bytes, CellBytesOf(column.feature));
  ISOFEED_RETURN_IF_ERROR(CheckRecordBytes(name, 0, bytes));
  for (ArrayColumn& column : columns) SimplifyColumn(column);
  return std::make_unique<const ArrayRecordFile>(name, records,
                                                 std::move(columns));
}

absl::StatusOr<std::vector<ArrayColumn>> SelectColumns(
    std::vector<ArrayColumn> columns, const std::vector<FileFeature>& wanted) {
  if (wanted.empty()) return columns;
  const Schema stored = SchemaOfColumns(columns);
  std::vector<ArrayColumn> selected;
  for (const FileFeature& feature : wanted) {
    ISOFEED_ASSIGN_OR_RETURN(const size_t index,
                             FindFeature(stored, KeyOf(feature)));
    ArrayColumn& column = selected.emplace_back(columns[index]);
    column.feature.name = feature.name;
    if (!feature.dtype.has_value()) continue;
    column.feature = {feature.name, *feature.dtype, feature.shape};
    if (column.feature.dtype != stored[index].dtype ||
        column.feature.is_variable() ||
        CellBytesOf(column.feature) != CellBytesOf(stored[index])) {
      return Invalid("holds {", ToString({stored[index]}),
                     "}, which cannot be read as {", ToString({column.feature}),
                     "}; leave out the dtype and the shape, and convert with a "
                     "cast or a map");
    }
  }
  return selected;
}

}  // namespace isofeed::internal
