#include "src/formats/tables/csv_copy.h"

#include <cstring>
#include <memory>
#include <string_view>
#include <utility>

#include "src/base/status.h"
#include "src/store/words.h"

namespace isofeed::internal {

namespace {

class DirectoryWriter {
 public:
  const std::string& bytes() const { return bytes_; }

  void Put(uint64_t word) { bytes_ += BytesOf(word); }
  void Put(const std::string& text) {
    Put(text.size());
    bytes_ += text;
  }
  void Put(const std::vector<uint64_t>& words) {
    Put(words.size());
    bytes_ += BytesOfWords(words);
  }
  void Put(const SpellingTally& tally) {
    Put(tally.count);
    Put(tally.record);
    Put(tally.example);
  }

 private:
  std::string bytes_;
};

// A derived file has checksums, so its directory is as it was written.
class DirectoryReader {
 public:
  explicit DirectoryReader(std::string_view bytes) : rest_(bytes) {}

  uint64_t Word() { return LoadLittle<uint64_t>(Take(8).data()); }
  std::string Text() { return std::string(Take(Word())); }
  std::vector<uint64_t> List() {
    std::vector<uint64_t> words(Word());
    for (uint64_t& word : words) word = Word();
    return words;
  }
  SpellingTally Tally() { return {Word(), Word(), Text()}; }

 private:
  std::string_view Take(size_t size) {
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }

  std::string_view rest_;
};

void CountCell(SpellingTally& tally, uint64_t record, std::string_view cell) {
  constexpr size_t kExampleBytes = 80;
  if (tally.count++ > 0) return;
  tally.record = record;
  tally.example = cell.substr(0, kExampleBytes);
}

// Clears `blank` for each row whose cell is not.
void TallyColumn(const CsvRows::Column& column, uint64_t first_record,
                 bool decimal_comma, ColumnTally& tally,
                 std::vector<bool>& blank) {
  const bool all_utf8 = IsUtf8(column.bytes);
  for (size_t row = 0, start = 0; row < column.ends.size();
       start = column.ends[row++]) {
    const auto cell =
        std::string_view(column.bytes).substr(start, column.ends[row] - start);
    const Spelling spelling = all_utf8 || IsUtf8(cell)
                                  ? ReadSpelling(cell, decimal_comma).spelling
                                  : Spelling::kNotUtf8;
    CountCell(tally[static_cast<size_t>(spelling)], first_record + row, cell);
    if (spelling != Spelling::kBlank) blank[row] = false;
  }
}

}  // namespace

absl::Status WriteCsvCopy(CsvText& text, const std::vector<std::string>& names,
                          bool decimal_comma, Progress& progress,
                          const ByteSink& sink) {
  std::vector<ColumnTally> tallies(names.size());
  SpellingTally blank_rows;
  std::vector<uint64_t> group_rows;
  std::vector<uint64_t> starts = {0};
  for (uint64_t records = 0; !names.empty(); records += group_rows.back()) {
    ISOFEED_ASSIGN_OR_RETURN(const CsvRows rows, text.Next(names.size()));
    if (rows.rows == 0) break;
    group_rows.push_back(rows.rows);
    std::vector<bool> blank(rows.rows, names.size() > 1);
    for (size_t c = 0; c < names.size(); ++c) {
      const CsvRows::Column& column = rows.columns[c];
      TallyColumn(column, records, decimal_comma, tallies[c], blank);
      const std::string_view ends(
          reinterpret_cast<const char*>(column.ends.data()),
          4 * column.ends.size());
      ISOFEED_RETURN_IF_ERROR(sink(ends));
      ISOFEED_RETURN_IF_ERROR(sink(column.bytes));
      starts.push_back(starts.back() + ends.size() + column.bytes.size());
    }
    for (size_t row = 0; row < blank.size(); ++row) {
      if (blank[row]) CountCell(blank_rows, records + row, "");
    }
    progress.Advance(rows.consumed);
  }
  DirectoryWriter directory;
  directory.Put(group_rows);
  directory.Put(starts);
  directory.Put(blank_rows);
  directory.Put(names.size());
  for (size_t c = 0; c < names.size(); ++c) {
    directory.Put(names[c]);
    for (const SpellingTally& tally : tallies[c]) directory.Put(tally);
  }
  directory.Put(starts.back());
  return sink(directory.bytes());
}

CsvCopy::CsvCopy(const File& copy) {
  uint64_t offset = 0;
  ThrowIfError(copy.ReadAt(copy.size() - 8, 8, &offset));
  const absl::StatusOr<std::string> bytes =
      copy.Read(offset, copy.size() - offset, "its directory");
  ThrowIfError(bytes.status());
  DirectoryReader directory(*bytes);
  group_rows_ = directory.List();
  starts_ = directory.List();
  blank_rows_ = directory.Tally();
  tallies_.resize(directory.Word());
  for (ColumnTally& column : tallies_) {
    columns_.push_back({.name = directory.Text(),
                        .type = "text",
                        .kind = TableColumn::Kind::kText,
                        .shape = {kVariable}});
    for (SpellingTally& tally : column) tally = directory.Tally();
    columns_.back().may_have_nulls =
        column[static_cast<size_t>(Spelling::kBlank)].count > 0 ||
        column[static_cast<size_t>(Spelling::kNullWord)].count > 0;
  }
}

uint64_t CsvCopy::memory_bytes() const {
  return 8 * starts_.size() +
         (sizeof(ColumnTally) + sizeof(TableColumn)) * columns_.size();
}

Table::Range CsvCopy::RangeOf(size_t group, size_t column) const {
  const uint64_t* start = &starts_[group * columns_.size() + column];
  return {start[0], start[1] - start[0]};
}

DecodedGroup CsvCopy::Decode(TableInput& input, size_t group,
                             const std::vector<ColumnRequest>& requests) const {
  const uint64_t rows = group_rows_[group];
  const auto owned = std::make_shared<std::vector<std::vector<std::byte>>>();
  DecodedGroup decoded = {{}, owned};
  const auto keep = [&](uint64_t size) {
    decoded.owned_bytes += size;
    return owned->emplace_back(size).data();
  };
  for (const ColumnRequest& request : requests) {
    const auto [offset, size] = RangeOf(group, request.column);
    const std::byte* ends = input.Lend(offset, size);
    if (ends == nullptr) {
      std::byte* const copy = keep(size);
      if (!input.Read(offset, size, copy))
        throw TableError(TableError::Kind::kDamaged, "it cannot be read");
      ends = copy;
    }
    Cells cells = {rows, ends + 4 * rows, std::vector<uint64_t>(rows + 1)};
    for (uint64_t row = 0; row < rows; ++row)
      cells.offsets[row + 1] = LoadLittle<uint32_t>(ends, 4 * row);
    if (request.part == ColumnRequest::Part::kStringLengths) {
      std::byte* const lengths = keep(8 * rows);
      for (uint64_t row = 0; row < rows; ++row) {
        const uint64_t length = cells.offsets[row + 1] - cells.offsets[row];
        std::memcpy(lengths + 8 * row, &length, 8);
      }
      cells = {rows, lengths};
    }
    decoded.columns.emplace_back().push_back(std::move(cells));
  }
  return decoded;
}

}  // namespace isofeed::internal
