#ifndef ISOFEED_SRC_FORMATS_TABLES_TABLE_FORMATS_H_
#define ISOFEED_SRC_FORMATS_TABLES_TABLE_FORMATS_H_

#include "src/formats/format.h"

namespace isofeed::internal {

inline constexpr unsigned kTableOptions =
    kTakesFeatures | kTakesKey | kTakesDefault | kTakesContent;

Format ParquetFormat();
Format ArrowFormat();
Format CsvFormat();
Format TsvFormat();

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_TABLES_TABLE_FORMATS_H_
