#include "src/formats/tables/csv_start.h"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "src/formats/tables/csv_text.h"

namespace isofeed::internal {

namespace {

struct SampledRow {
  uint64_t lines_before;
  size_t cells;
  // Whether it has text in no cell but the first, as a spreadsheet saves a
  // title.
  bool could_be_title;
};

std::vector<SampledRow> SampleRows(const TableModule& module,
                                   std::string_view text, CsvDialect dialect) {
  constexpr size_t kSampledRows = 32;
  std::vector<SampledRow> sample;
  uint64_t lines = 0;
  while (sample.size() < kSampledRows) {
    const size_t blank = std::min(text.find_first_not_of("\r\n"), text.size());
    lines += CountLines(text.substr(0, blank));
    text.remove_prefix(blank);
    const CsvRows row = module.ParseCsv(text, dialect, 0);
    if (row.rows == 0) break;
    if (row.columns.size() > 1 ||
        row.columns[0].bytes.find_first_not_of(" \t") != std::string::npos) {
      sample.push_back({lines, row.columns.size(),
                        std::all_of(row.columns.begin() + 1, row.columns.end(),
                                    [](const CsvRows::Column& column) {
                                      return column.bytes.empty();
                                    })});
    }
    lines += CountLines(text.substr(0, row.consumed));
    text.remove_prefix(row.consumed);
  }
  return sample;
}

// The lines above a regular table of several columns, if the sample holds one.
std::optional<uint64_t> LinesAboveTable(const std::vector<SampledRow>& sample,
                                        bool has_header) {
  const auto first = std::ranges::find_if(sample, [&](const SampledRow& row) {
    return has_header ? !row.could_be_title : row.cells > 1;
  });
  // One row with a separator in it, among rows without, is no table.
  if (first == sample.end() ||
      (first != sample.begin() && first + 1 == sample.end()) ||
      std::any_of(first, sample.end(), [&](const SampledRow& row) {
        return row.cells != first->cells;
      }))
    return std::nullopt;
  return first->lines_before;
}

}  // namespace

CsvStart GuessCsvStart(const TableModule& module, std::string_view text,
                       CsvDialect dialect, bool separator_is_given,
                       bool has_header) {
  constexpr size_t kSampleBytes = 256 << 10;
  const char expected = dialect.separator;
  std::optional<CsvStart> best;
  for (const char separator : {expected, ',', ';', '\t', '|'}) {
    dialect.separator = separator;
    const std::vector<SampledRow> sample =
        SampleRows(module, text.substr(0, kSampleBytes), dialect);
    const std::optional<uint64_t> lines = LinesAboveTable(sample, has_header);
    if (lines.has_value() && (!best.has_value() || *lines < best->title_lines))
      best = {separator, *lines};
    const bool is_settled =
        separator == expected && !sample.empty() && !sample[0].could_be_title;
    if (separator_is_given || is_settled) break;
  }
  return best.value_or(CsvStart{expected});
}

}  // namespace isofeed::internal
