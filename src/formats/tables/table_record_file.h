#ifndef ISOFEED_SRC_FORMATS_TABLES_TABLE_RECORD_FILE_H_
#define ISOFEED_SRC_FORMATS_TABLES_TABLE_RECORD_FILE_H_

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "src/formats/common/record_file.h"
#include "src/formats/tables/column_reader.h"
#include "src/formats/tables/group_cache.h"
#include "src/formats/tables/table_file.h"

namespace isofeed::internal {

// What the record files of one source of tables share.
struct TableSource {
  TableOpener open;
  // A copy, with which a record file opens its file again once its footer has
  // left the cache. The source's own may be gone by then.
  OpenContext context;
  Schema schema;
  GroupCache cache;
};

// `readers` has one for each feature, unless the table has no rows.
absl::StatusOr<RecordFilePtr> MakeTableRecordFile(
    std::shared_ptr<TableSource> source, FilePtr file, OpenedTable opened,
    std::vector<ColumnReader> readers);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_TABLES_TABLE_RECORD_FILE_H_
