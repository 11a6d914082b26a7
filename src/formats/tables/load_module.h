#ifndef ISOFEED_SRC_FORMATS_TABLES_LOAD_MODULE_H_
#define ISOFEED_SRC_FORMATS_TABLES_LOAD_MODULE_H_

#include <string>

#include "absl/status/statusor.h"
#include "src/formats/tables/table.h"

namespace isofeed::internal {

// Loads the module, and Apache Arrow with it, on the first call. They then
// stay.
// An error names the `file` that needs it.
absl::StatusOr<const TableModule*> LoadTableModule(const std::string& file);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_TABLES_LOAD_MODULE_H_
