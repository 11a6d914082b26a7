#ifndef ISOFEED_SRC_FORMATS_TABLES_CSV_COPY_H_
#define ISOFEED_SRC_FORMATS_TABLES_CSV_COPY_H_

// A CSV file has no random access, so it is parsed once into a derived file.
// That holds groups of rows, in which each column has where its cells end, as
// 32-bit numbers, and then their text. A directory follows, and last its
// offset. Cells stay text, so the copy does not depend on the types that they
// are read as.

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "src/formats/tables/csv_text.h"
#include "src/formats/tables/spelling.h"
#include "src/formats/tables/table.h"
#include "src/store/bytes.h"

namespace isofeed::internal {

// What the cells of one column spell, over all the rows of a file.
struct SpellingTally {
  uint64_t count = 0;
  // The first such cell.
  uint64_t record = 0;
  std::string example = {};
};
using ColumnTally = std::array<SpellingTally, kSpellings>;

// Writes the copy of the rows that `text` has left.
absl::Status WriteCsvCopy(CsvText& text, const std::vector<std::string>& names,
                          bool decimal_comma, Progress& progress,
                          const ByteSink& sink);

class CsvCopy final : public Table {
 public:
  // Throws a StatusException if the copy cannot be read.
  explicit CsvCopy(const File& copy);

  const std::vector<ColumnTally>& tallies() const { return tallies_; }
  // Those of several cells that are all blank.
  const SpellingTally& blank_rows() const { return blank_rows_; }

  uint64_t memory_bytes() const override;
  Range RangeOf(size_t group, size_t column) const override;
  DecodedGroup Decode(
      TableInput& input, size_t group,
      const std::vector<ColumnRequest>& requests) const override;

 private:
  std::vector<ColumnTally> tallies_;
  SpellingTally blank_rows_;
  // Where each column of each group starts, and then where the last ends.
  std::vector<uint64_t> starts_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_TABLES_CSV_COPY_H_
