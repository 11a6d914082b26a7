#ifndef ISOFEED_SRC_FORMATS_TABLES_TABLE_LAYOUT_H_
#define ISOFEED_SRC_FORMATS_TABLES_TABLE_LAYOUT_H_

// Settles which features the tables of one source give, and sees that all its
// files can give them.

#include <functional>
#include <vector>

#include "absl/status/statusor.h"
#include "src/formats/format.h"
#include "src/formats/tables/table_file.h"

namespace isofeed::internal {

// The rows of a table, and the names and types of its columns.
absl::StatusOr<FileCounts> CountTable(const File& file, const Table& table);

// Gives a column of text, as in a CSV file, the type that its cells spell.
using TextTyper = std::function<absl::StatusOr<TableColumn>(TableColumn)>;

// The file whose columns set the order of the features: the first with rows.
size_t ModelTable(const CountedFiles& files);

// `type_text` is set only for CSV.
absl::StatusOr<RecordFileOpener> SettleTables(const CountedFiles& files,
                                              TableOpener open,
                                              const TextTyper& type_text,
                                              OpenContext& context);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_TABLES_TABLE_LAYOUT_H_
