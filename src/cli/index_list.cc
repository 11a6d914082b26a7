#include "src/cli/index_list.h"

#include <algorithm>
#include <fstream>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "src/base/status.h"
#include "src/cli/output.h"

namespace isofeed::cli {

namespace {

using internal::Invalid;

// The numbers of a file, and how they were laid out in lines or rows.
struct IndexTable {
  // Call it after the numbers of each row. An empty row does not count.
  void EndRow() {
    const size_t width =
        indices.size() - std::exchange(row_start, indices.size());
    if (width == 0) return;
    narrowest = std::min(narrowest, width);
    widest = std::max(widest, width);
    ++rows;
  }

  std::vector<uint64_t> indices;
  size_t row_start = 0;
  size_t rows = 0;
  size_t narrowest = SIZE_MAX;
  size_t widest = 0;
};

absl::StatusOr<IndexTable> ReadNpyIndices(const std::string& path) {
  const Dataset file = Files(path, {.format = FileFormat::kNpy});
  ISOFEED_ASSIGN_OR_RETURN(const Schema schema, file.schema());
  if (schema.size() != 1 || schema[0].dtype < DType::kUint8 ||
      schema[0].dtype > DType::kInt64)
    return Invalid(path, ": it holds {", ToString(schema),
                   "}; give one array of integers");
  if (std::ranges::count_if(schema[0].shape,
                            [](int64_t size) { return size != 1; }) > 1)
    return Invalid(path, ": each of its rows is a table, {", ToString(schema),
                   "}; give an array of one dimension");
  // A row may hold the whole list.
  ISOFEED_ASSIGN_OR_RETURN(Iterator iterator,
                           file.Cast("", DType::kInt64)
                               .Batch(schema[0].shape.empty() ? 4096 : 1)
                               .Iterate());
  IndexTable table;
  while (true) {
    ISOFEED_ASSIGN_OR_RETURN(const Batch batch, iterator.Next());
    if (!batch) return table;
    const auto values = batch[0].values<int64_t>();
    const size_t width = values.size() / batch.rows();
    for (size_t i = 0; i < values.size(); ++i) {
      table.indices.push_back(values[i]);
      if ((i + 1) % width == 0) table.EndRow();
    }
  }
}

absl::Status NotAnIndex(const std::string& path, size_t line,
                        const std::string& word) {
  if (absl::StartsWith(word, "\xFF\xFE") || absl::StartsWith(word, "\xFE\xFF"))
    return Invalid(path, ": it is UTF-16 text; save it as UTF-8");
  const char* fix =
      "give a .npy file, or one whole number on each line and no header";
  if (absl::StrContains(word, '\0')) {
    fix =
        "it holds NUL bytes, as UTF-16 does, so give UTF-8 text or a .npy file";
  } else if (word.find_first_of(",;") < word.size() - 1) {
    fix =
        "if the file has several columns, keep only that of the indices, with "
        "one whole number on each line";
  }
  return Invalid(path, ":", line, ": \"", absl::CEscape(word),
                 "\" is not an index; ", fix);
}

absl::StatusOr<IndexTable> ReadTextIndices(std::istream& file,
                                           const std::string& path) {
  // Longer than any index. A file that is no list may have no spaces at all.
  constexpr size_t kLongWord = 40;
  IndexTable table;
  std::string word;
  size_t line = 1;
  for (char previous = 0; file;) {
    char letter = '\n';  // The end of the file ends a line too.
    file.get(letter);
    const bool space = absl::ascii_isspace(letter);
    if (!space) word += letter;
    if (word.size() == kLongWord) return NotAnIndex(path, line, word);
    if (space && !word.empty()) {
      const absl::string_view number = absl::StripPrefix(word, "\xEF\xBB\xBF");
      if (!number.empty() && !absl::SimpleAtoi(absl::StripSuffix(number, ","),
                                               &table.indices.emplace_back()))
        return NotAnIndex(path, line, word);
      word.clear();
    }
    if (letter == '\r' || (letter == '\n' && previous != '\r')) {
      table.EndRow();
      ++line;
    }
    previous = letter;
  }
  if (file.bad())
    return Invalid(path, ": cannot read it; give a file of indices");
  return table;
}

bool HasBatchesOf(const Dataset& dataset, size_t rows) {
  absl::StatusOr<Iterator> order = dataset.IterateOrder({.prefetch = 0});
  if (!order.ok()) return false;
  const absl::StatusOr<Batch> batch = order->Next();
  return batch.ok() && *batch && batch->global_rows() == rows;
}

// Two columns are far more often (step, index) or (index, label) than batches.
absl::Status CheckShape(const IndexTable& table, const std::string& path,
                        const Dataset& dataset) {
  if (table.rows == 1 || table.widest == 1) return absl::OkStatus();
  if (table.narrowest == table.widest &&
      (table.widest == 2 || !HasBatchesOf(dataset, table.widest)))
    return Invalid(
        path, ": it has ", table.rows, " rows of ", table.widest,
        " columns, and is not one list; keep only the column of indices, or if "
        "all are indices, put them in one column");
  Note(absl::StrCat(
      path, ": its ", table.rows, " rows have up to ", table.widest,
      " columns, and all are read as indices, row by row; if only one "
      "column holds indices, keep only that one"));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<uint64_t>> ReadIndexList(const std::string& path,
                                                    const Dataset& dataset) {
  constexpr int kFirstByteOfNpy = 0x93;
  std::ifstream file(path, std::ios::binary);
  if (!file) return Invalid(path, ": cannot open it; check the path");
  ISOFEED_ASSIGN_OR_RETURN(IndexTable table, file.peek() == kFirstByteOfNpy
                                                 ? ReadNpyIndices(path)
                                                 : ReadTextIndices(file, path));
  if (table.indices.empty())
    return Invalid(path, ": it holds no indices; give at least one");
  ISOFEED_RETURN_IF_ERROR(CheckShape(table, path, dataset));
  return std::move(table.indices);
}

}  // namespace isofeed::cli
