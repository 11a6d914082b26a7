#include "src/load/row_sink.h"

#include <algorithm>
#include <stdexcept>

#include "src/base/features.h"
#include "src/base/status.h"

namespace isofeed {

namespace {

const Feature& CheckedFeature(const Schema& schema, size_t index, DType dtype) {
  if (index >= schema.size()) {
    throw std::invalid_argument(absl::StrCat(
        "there is no feature number ", index, " in {", ToString(schema), "}"));
  }
  if (schema[index].dtype != dtype) {
    throw std::invalid_argument(
        absl::StrCat("feature \"", ToString({schema[index]}), "\" was used as ",
                     ToString(dtype), "; use its own type"));
  }
  return schema[index];
}

}  // namespace

absl::Span<const std::byte> Row::Bytes(size_t feature, DType dtype) const {
  CheckedFeature(*schema_, feature, dtype);
  const internal::Cell& cell = columns_[feature][row_];
  return {cell.data, cell.size};
}

const Schema& RowWriter::schema() const { return sink_->schema(); }

absl::Span<std::byte> RowWriter::Bytes(size_t feature, DType dtype,
                                       int64_t length) {
  const Feature& declared = CheckedFeature(schema(), feature, dtype);
  size_t size = internal::UnitBytes(declared);
  if (declared.is_variable()) {
    if (length < 0 ||
        static_cast<size_t>(length) > internal::kMaxCellBytes / size) {
      throw std::invalid_argument(absl::StrCat(
          "feature \"", ToString({declared}), "\" was given ",
          length == kVariable ? "no length"
                              : absl::StrCat("the length ", length),
          "; give one that makes 0 to 2 GiB"));
    }
    size *= length;
    sink_->columns_[feature][row_].data = nullptr;  // It may have been shorter.
  } else if (length != kVariable) {
    throw std::invalid_argument(
        absl::StrCat("feature \"", ToString({declared}),
                     "\" has a fixed shape; give no length"));
  }
  std::byte* data = sink_->Allocate(row_, feature, size);
  // Otherwise, what the user leaves out would show an earlier batch's bytes.
  std::fill_n(data, size, std::byte{0});
  return {data, size};
}

namespace internal {

void RowSink::WantAll() {
  if (std::find(columns_.begin(), columns_.end(), nullptr) == columns_.end())
    return;
  const auto all = arena().Array<Cell*>(columns_.size());
  for (size_t feature = 0; feature < all.size(); ++feature)
    all[feature] =
        wants(feature) ? columns_[feature] : context_.NewColumn(rows_.size());
  columns_ = all;
}

absl::Status RowSink::CheckWritten(size_t row) const {
  for (size_t feature = 0; feature < schema_.size(); ++feature) {
    if (columns_[feature][row].size == Cell::kUnwritten) {
      return Invalid(
          "feature \"", schema_[feature].name,
          "\" was not written; call Write for every declared feature");
    }
  }
  return absl::OkStatus();
}

Row RowSink::Reader(const Schema& schema, Columns columns, size_t row,
                    Arena& arena) {
  for (size_t feature = 0; feature < schema.size(); ++feature) {
    Cell& cell = columns[feature][row];
    if ((reinterpret_cast<uintptr_t>(cell.data) &
         (SizeOf(schema[feature].dtype) - 1)) != 0) {
      std::byte* aligned = arena.Bytes(cell.size);
      std::copy_n(cell.data, cell.size, aligned);
      cell.data = aligned;
    }
  }
  return {&schema, columns.data(), row};
}

}  // namespace internal

}  // namespace isofeed
