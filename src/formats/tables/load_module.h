#ifndef ISOFEED_SRC_FORMATS_TABLES_LOAD_MODULE_H_
#define ISOFEED_SRC_FORMATS_TABLES_LOAD_MODULE_H_

#include "absl/status/statusor.h"
#include "src/formats/tables/table.h"

namespace isofeed::internal {

// Loads the module, and Apache Arrow with it, on the first call. They then
// stay.
absl::StatusOr<const TableModule*> LoadTableModule();

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_TABLES_LOAD_MODULE_H_
