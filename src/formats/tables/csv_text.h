#ifndef ISOFEED_SRC_FORMATS_TABLES_CSV_TEXT_H_
#define ISOFEED_SRC_FORMATS_TABLES_CSV_TEXT_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "src/formats/common/open_context.h"
#include "src/formats/tables/table.h"
#include "src/store/file.h"

namespace isofeed::internal {

// The separator and the quoting that the options ask for.
absl::StatusOr<CsvDialect> DialectOf(const FilesOptions& options);

// Line ends may be LF, CRLF or CR.
uint64_t CountLines(std::string_view text);

// Goes once through the rows of a CSV file, in bounded memory.
class CsvText {
 public:
  CsvText(const TableModule& module, const File& file, CsvDialect dialect)
      : module_(module), file_(file), dialect_(dialect) {}

  // Passes over a byte order mark, `lines` lines, and then any that are blank.
  absl::Status Start(uint64_t lines);

  // The text that has been read but not yet taken, and the lines before it.
  std::string_view ahead() const {
    return std::string_view(buffer_).substr(taken_);
  }
  uint64_t lines_taken() const { return lines_; }

  // The next rows, which must have `columns` cells, or none at the end. With
  // `columns` 0, it gives one row. With `peek`, the rows stay to be read again.
  absl::StatusOr<CsvRows> Next(size_t columns, bool peek = false);

 private:
  bool has_read_all() const { return offset_ == file_.size(); }
  absl::Status ReadMore();
  void Take(size_t bytes);
  absl::Status OddRow(const CsvRows& rows, size_t columns) const;

  const TableModule& module_;
  const File& file_;
  const CsvDialect dialect_;
  std::string buffer_;
  size_t taken_ = 0;
  // Of the first byte that is not in the buffer.
  uint64_t offset_ = 0;
  uint64_t lines_ = 0;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_TABLES_CSV_TEXT_H_
