#ifndef ISOFEED_SRC_FORMATS_TABLES_ARROW_MODULE_FLATTEN_H_
#define ISOFEED_SRC_FORMATS_TABLES_ARROW_MODULE_FLATTEN_H_

#include <memory>

#include "arrow/type_fwd.h"
#include "src/formats/tables/arrow_module/arrow_io.h"
#include "src/formats/tables/arrow_module/leaves.h"
#include "src/formats/tables/table.h"

namespace isofeed::internal {

// The cells of one leaf of an array, whose values `memory` then keeps. The
// array may come straight from a file, and need not be valid. Its structs may
// have been cut down to the one field that leads to the leaf.
Cells Flatten(std::shared_ptr<arrow::Array> array, const LeafPath& path,
              const ColumnRequest& request, GroupMemory& memory);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_TABLES_ARROW_MODULE_FLATTEN_H_
