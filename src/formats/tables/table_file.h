#ifndef ISOFEED_SRC_FORMATS_TABLES_TABLE_FILE_H_
#define ISOFEED_SRC_FORMATS_TABLES_TABLE_FILE_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "src/formats/common/open_context.h"
#include "src/formats/tables/table.h"
#include "src/store/file.h"

namespace isofeed::internal {

struct OpenedTable {
  // What the table reads: the source's file, or one that is derived from it.
  FilePtr data;
  TablePtr table;
};

using TableOpener = absl::StatusOr<OpenedTable> (*)(const FilePtr&,
                                                    OpenContext&);

// Runs code that reads a file as a table, and turns what it throws into a
// status. `part` says what it reads, as in "row group 3". Only a fault in the
// file's bytes gives a Damaged() error.
absl::Status ReadTableFile(const File& file, const FileIo& io,
                           const std::string& part,
                           const std::function<void(TableInput&)>& read);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_TABLES_TABLE_FILE_H_
