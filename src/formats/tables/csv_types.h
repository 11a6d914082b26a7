#ifndef ISOFEED_SRC_FORMATS_TABLES_CSV_TYPES_H_
#define ISOFEED_SRC_FORMATS_TABLES_CSV_TYPES_H_

// The type of a CSV column follows from every one of its cells, in all the
// files of a source.

#include "absl/status/statusor.h"
#include "src/formats/format.h"
#include "src/formats/tables/csv_copy.h"
#include "src/formats/tables/table_file.h"

namespace isofeed::internal {

// Adds what a file's cells spell to its counts.
void CountSpellings(const CsvCopy& copy, NamedCounts& counts);

// `open` must give a CsvCopy.
absl::StatusOr<RecordFileOpener> SettleCsvTypes(const CountedFiles& files,
                                                TableOpener open,
                                                OpenContext& context);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_TABLES_CSV_TYPES_H_
