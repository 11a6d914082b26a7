#ifndef ISOFEED_SRC_FORMATS_TABLES_CSV_START_H_
#define ISOFEED_SRC_FORMATS_TABLES_CSV_START_H_

// Notices a separator other than the expected one, and a title above a table.
// Either would otherwise be read as a table of one column, or of odd names.

#include <cstdint>
#include <string_view>

#include "src/formats/tables/table.h"

namespace isofeed::internal {

struct CsvStart {
  char separator;
  uint64_t title_lines = 0;

  bool operator==(const CsvStart&) const = default;
};

// How the first rows of `text` seem to be laid out. Where that is not plain, it
// gives the dialect's separator and no title.
CsvStart GuessCsvStart(const TableModule& module, std::string_view text,
                       CsvDialect dialect, bool separator_is_given,
                       bool has_header);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_TABLES_CSV_START_H_
