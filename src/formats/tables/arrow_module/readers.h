#ifndef ISOFEED_SRC_FORMATS_TABLES_ARROW_MODULE_READERS_H_
#define ISOFEED_SRC_FORMATS_TABLES_ARROW_MODULE_READERS_H_

// The functions of TableModule, one file for each format.

#include <cstdint>
#include <string_view>
#include <vector>

#include "src/formats/tables/table.h"

namespace isofeed::internal {

TablePtr OpenParquetTable(TableInput& input);
TablePtr OpenIpcTable(TableInput& input, std::vector<uint64_t> index);
CsvRows ParseCsvRows(std::string_view text, CsvDialect dialect, size_t columns);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_TABLES_ARROW_MODULE_READERS_H_
