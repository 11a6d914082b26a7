#ifdef ISOFEED_TABLE_WRITER

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "tests/property/sources.h"
#include "tests/support/documents.h"
#include "tests/tables/writer.h"

namespace isofeed::model {
namespace {

// The documents, cut into a few files. Only the first has its columns in the
// order of the source's features.
std::vector<TableToWrite> TablesOf(const std::string& folder,
                                   const std::vector<uint32_t>& lengths,
                                   Rng& random) {
  std::vector<TableToWrite> tables;
  for (size_t record = 0; record < lengths.size();) {
    TableToWrite table = {.path = absl::StrFormat("%s/%04d", folder, record),
                          .first_value = static_cast<int64_t>(record),
                          .group_rows = static_cast<int64_t>(
                              1 + lengths.size() / 16 + random.Below(9)),
                          .compressed = random.Bernoulli(0.5),
                          .reversed = record > 0 && random.Bernoulli(0.5)};
    const size_t end = std::min<size_t>(
        lengths.size(), record + 1 + random.Below(lengths.size()));
    for (; record < end; ++record) {
      std::vector<int32_t>& tokens = table.tokens.emplace_back(lengths[record]);
      for (size_t t = 0; t < tokens.size(); ++t)
        tokens[t] = Documents::Token(record, t);
    }
    tables.push_back(std::move(table));
  }
  return tables;
}

// At times the cache holds only a few groups.
FileIo TableIo(const std::string& folder, Rng& random) {
  return {.access = static_cast<FileIo::Access>(random.Below(2)),
          .cache_dir = folder + ".cache",
          .block_cache_bytes = random.Bernoulli(0.25) ? uint64_t{20'000} : 0};
}

SourceMaker TypedTables(bool parquet) {
  return [=](const std::string& folder, const std::string& name,
             const std::vector<uint32_t>& lengths, Rng& random) {
    for (TableToWrite& table : TablesOf(folder, lengths, random)) {
      if (!parquet)
        table.layout = random.Bernoulli(0.5) ? TableToWrite::kArrowFile
                                             : TableToWrite::kArrowStream;
      WriteTable(table);
    }
    return Files(folder, {.name = name, .io = TableIo(folder, random)});
  };
}

const SourceKind kParquet("parquet", TypedTables(true));
const SourceKind kArrow("arrow", TypedTables(false));

// A cell holds no list, so the tokens are text, in quotation marks and with
// line ends.
const SourceKind kCsv("csv", [](const std::string& folder,
                                const std::string& name,
                                const std::vector<uint32_t>& lengths,
                                Rng& random) {
  for (const TableToWrite& table : TablesOf(folder, lengths, random)) {
    std::ofstream file(table.path);
    file << (table.reversed ? "words,value\n" : "value,words\n");
    for (size_t i = 0; i < table.tokens.size(); ++i) {
      std::vector<std::string> cells = {
          std::to_string(table.first_value + i),
          "\"" + absl::StrJoin(table.tokens[i], "\n") + "\""};
      if (table.reversed) cells[0].swap(cells[1]);
      file << absl::StrJoin(cells, ",") << (table.compressed ? "\r\n" : "\n");
    }
  }
  return Files(folder,
               {.name = name,
                .format = FileFormat::kCsv,
                .features = {{"value"},
                             {"tokens", DType::kUint8, {kVariable}, "words"}},
                .io = TableIo(folder, random)})
      .Map(name + " tokens",
           {{"tokens"}, {{"tokens", DType::kInt32, {kVariable}}}},
           [](const Row& in, RowWriter& out, Rng&) {
             const auto text = in.Read<char>(0);
             const std::vector<std::string> words =
                 absl::StrSplit(std::string(text.begin(), text.end()), '\n',
                                absl::SkipEmpty());
             const auto tokens = out.Write<int32_t>(0, words.size());
             for (size_t t = 0; t < words.size(); ++t)
               tokens[t] = std::stoi(words[t]);
             return absl::OkStatus();
           });
});

}  // namespace
}  // namespace isofeed::model

#endif  // ISOFEED_TABLE_WRITER
