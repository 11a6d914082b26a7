#include <algorithm>
#include <string_view>

#include "arrow/csv/parser.h"
#include "src/formats/tables/arrow_module/arrow_io.h"
#include "src/formats/tables/arrow_module/readers.h"

namespace isofeed::internal {

CsvRows ParseCsvRows(std::string_view text, CsvDialect dialect,
                     size_t columns) {
  CsvRows parsed;
  arrow::csv::ParseOptions options;
  options.delimiter = dialect.separator;
  options.quoting = dialect.quotes;
  options.newlines_in_values = true;
  options.invalid_row_handler = [&](const arrow::csv::InvalidRow& row) {
    if (row.text.find_first_not_of(" \t\r\n") == std::string_view::npos)
      return arrow::csv::InvalidRowResult::Skip;
    parsed.odd_cells = row.actual_columns;
    parsed.odd_offset = row.text.data() - text.data();
    return arrow::csv::InvalidRowResult::Error;
  };
  const bool first_row = columns == 0;
  arrow::csv::BlockParser parser(arrow::system_memory_pool(), options,
                                 first_row ? -1 : static_cast<int>(columns),
                                 /*first_row=*/-1, first_row ? 1 : INT32_MAX);
  uint32_t consumed = 0;
  const arrow::Status status = parser.Parse(text, &consumed);
  if (parsed.odd_cells > 0) return parsed;
  // Arrow takes it for an error if the text ends before the first row does.
  if (first_row && status.IsInvalid()) {
    parsed.consumed = std::min(text.find_first_not_of("\r\n"), text.size());
    return parsed;
  }
  Check(status);
  parsed.consumed = consumed;
  parsed.rows = parser.num_rows();
  if (parsed.rows == 0) return parsed;
  parsed.columns.resize(parser.num_cols());
  for (int i = 0; i < parser.num_cols(); ++i) {
    CsvRows::Column& column = parsed.columns[i];
    column.ends.reserve(parsed.rows);
    // Versions of Arrow differ in the flags that follow.
    Check(
        parser.VisitColumn(i, [&](const uint8_t* cell, uint32_t size, auto...) {
          column.bytes.append(reinterpret_cast<const char*>(cell), size);
          column.ends.push_back(column.bytes.size());
          return arrow::Status::OK();
        }));
  }
  return parsed;
}

}  // namespace isofeed::internal
