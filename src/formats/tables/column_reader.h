#ifndef ISOFEED_SRC_FORMATS_TABLES_COLUMN_READER_H_
#define ISOFEED_SRC_FORMATS_TABLES_COLUMN_READER_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/status/statusor.h"
#include "isofeed/pipeline/files.h"
#include "src/formats/common/cell_rule.h"
#include "src/formats/tables/spelling.h"
#include "src/formats/tables/table.h"

namespace isofeed::internal {

// The feature that a column gives if no dtype is declared. It fails if a batch
// cannot hold the column as it is.
absl::StatusOr<Feature> FeatureOfColumn(const FileFeature& wanted,
                                        const TableColumn& column);

// Turns the cells of one file's column into those of a feature.
class ColumnReader {
 public:
  // `wanted` must have a dtype. With `csv`, text may spell numbers.
  static absl::StatusOr<ColumnReader> Create(const FileFeature& wanted,
                                             const TableColumn& column,
                                             size_t index,
                                             const CsvOptions* csv);

  // Empty if the file has no values for the feature.
  const std::optional<ColumnRequest>& request() const { return request_; }

  // `may_borrow` says that the values live as long as RowSink::Borrow needs.
  absl::Status Put(const Cells& cells, uint64_t index, bool may_borrow,
                   size_t row, size_t feature, RowSink& sink) const;
  absl::Status PutNull(size_t row, size_t feature, RowSink& sink) const;

 private:
  enum class Method { kCopy, kConvert, kParse };

  ColumnReader(CellRule rule, std::optional<double> default_value)
      : rule_(std::move(rule)), default_(default_value) {}

  absl::Status ChooseMethod(const FileFeature& wanted,
                            const TableColumn& column, bool is_csv);
  absl::Status PutNumbers(const Cells& cells, uint64_t first, uint64_t count,
                          std::byte* out) const;
  absl::Status PutText(std::string_view text, size_t row, size_t feature,
                       RowSink& sink) const;
  absl::Status Store(const Spelled& number, std::byte* out) const;

  CellRule rule_;
  std::optional<double> default_;
  std::optional<ColumnRequest> request_;
  Method method_ = Method::kCopy;
  DType stored_ = DType::kUint8;
  size_t stored_width_ = 1;
  bool decimal_comma_ = false;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_TABLES_COLUMN_READER_H_
