#include "src/formats/tables/csv_text.h"

#include <algorithm>
#include <utility>

#include "src/base/interrupt.h"
#include "src/base/status.h"
#include "src/store/bytes.h"

namespace isofeed::internal {

namespace {

constexpr size_t kCsvPieceBytes = 1 << 20;
constexpr size_t kLongestCsvRow = 64 << 20;

}  // namespace

absl::StatusOr<CsvDialect> DialectOf(const FilesOptions& options) {
  const std::string& separator = options.csv.separator;
  CsvDialect dialect = {options.format == FileFormat::kTsv ? '\t' : ',',
                        !options.csv.no_quotes};
  if (separator.empty()) return dialect;
  if (separator.size() > 1 || separator.find_first_of("\r\n\"") == 0) {
    return Invalid(
        "`csv.separator` is ", QuoteBytes(separator),
        "; give one ASCII character other than a quotation mark or a line end");
  }
  dialect.separator = separator[0];
  return dialect;
}

uint64_t CountLines(std::string_view text) {
  uint64_t lines = std::ranges::count(text, '\n');
  for (size_t at = text.find('\r'); at != std::string_view::npos;
       at = text.find('\r', at + 1))
    lines += text.substr(at + 1, 1) != "\n";
  return lines;
}

absl::Status CsvText::ReadMore() {
  ISOFEED_RETURN_IF_ERROR(CheckInterrupt());
  buffer_.erase(0, std::exchange(taken_, 0));
  const size_t kept = buffer_.size();
  if (kept >= kLongestCsvRow) {
    return Refused(file_.name(), ": the row at line ", lines_ + 1,
                   " is longer than the limit of 64 MiB; if a quotation mark "
                   "in it is not meant to "
                   "start a quoted cell, set `csv { no_quotes: true }`, or "
                   "else use Parquet");
  }
  const size_t size = std::min<uint64_t>(
      std::min(std::max(kCsvPieceBytes, kept), kLongestCsvRow - kept),
      file_.size() - offset_);
  buffer_.resize(kept + size);
  ISOFEED_RETURN_IF_ERROR(file_.ReadAt(offset_, size, &buffer_[kept]));
  offset_ += size;
  // A CRLF is never split, so that it counts as one line end.
  if (!has_read_all() && size > 1 && buffer_.ends_with('\r')) {
    buffer_.pop_back();
    --offset_;
  }
  // The parser leaves a last row that lacks its line end. It then also leaves
  // one whose quotation mark is never closed.
  if (has_read_all() && !buffer_.ends_with('\n')) buffer_ += '\n';
  return absl::OkStatus();
}

void CsvText::Take(size_t bytes) {
  lines_ += CountLines(ahead().substr(0, bytes));
  taken_ += bytes;
}

absl::Status CsvText::Start(uint64_t lines) {
  ISOFEED_RETURN_IF_ERROR(ReadMore());
  if (ahead().starts_with("\xFF\xFE") || ahead().starts_with("\xFE\xFF") ||
      ahead().substr(0, 16).find('\0') != std::string_view::npos) {
    return Invalid(file_.name(), ": is not UTF-8 text, as it starts with ",
                   QuoteBytes(ahead().substr(0, 12)),
                   "; if it is UTF-16, save it as UTF-8");
  }
  if (ahead().starts_with("\xEF\xBB\xBF")) Take(3);
  while (!ahead().empty() || !has_read_all()) {
    const size_t end = ahead().find_first_of("\r\n");
    if (end == std::string_view::npos) {
      ISOFEED_RETURN_IF_ERROR(ReadMore());
      continue;
    }
    const std::string_view line = ahead().substr(0, end);
    if (lines_ >= lines &&
        (line.find_first_not_of(" \t") != std::string_view::npos ||
         line.find(dialect_.separator) != std::string_view::npos))
      return absl::OkStatus();
    Take(end + (ahead().substr(end, 2) == "\r\n" ? 2 : 1));
  }
  if (lines_ >= lines) return absl::OkStatus();
  return Invalid(file_.name(), ": has only ", lines_,
                 " lines; lower `csv.skip_lines`, which is ", lines);
}

absl::Status CsvText::OddRow(const CsvRows& rows, size_t columns) const {
  const size_t start = std::min(rows.odd_offset, ahead().size());
  const std::string_view row = ahead().substr(start);
  return Invalid(file_.name(), ": line ",
                 lines_ + CountLines(ahead().substr(0, start)) + 1, " has ",
                 rows.odd_cells, " cells, but the first row has ", columns,
                 ": ", QuoteBytes(row.substr(0, row.find_first_of("\r\n"))),
                 "; mend that line, or set `csv.skip_lines` if the table "
                 "starts further down, "
                 "`csv.separator` if it is not ",
                 QuoteBytes({&dialect_.separator, 1}),
                 ", or `csv.no_quotes` if quotation marks are plain text");
}

absl::StatusOr<CsvRows> CsvText::Next(size_t columns, bool peek) {
  while (true) {
    CsvRows rows = module_.ParseCsv(ahead(), dialect_, columns);
    if (rows.odd_cells > 0) return OddRow(rows, columns);
    if (!peek || rows.rows == 0) Take(rows.consumed);
    if (rows.rows > 0) return rows;
    if (!has_read_all()) {
      ISOFEED_RETURN_IF_ERROR(ReadMore());
      continue;
    }
    if (ahead().empty()) return rows;
    return Invalid(file_.name(), ": the row at line ", lines_ + 1,
                   " opens a quotation mark that is never closed; if the file "
                   "is whole and such "
                   "marks are plain text, set `csv { no_quotes: true }`");
  }
}

}  // namespace isofeed::internal
