#ifndef ISOFEED_SRC_FORMATS_TABLES_ARROW_MODULE_LEAVES_H_
#define ISOFEED_SRC_FORMATS_TABLES_ARROW_MODULE_LEAVES_H_

#include <cstdint>
#include <vector>

#include "arrow/type_fwd.h"
#include "src/formats/tables/table.h"

namespace isofeed::internal {

// The way from a schema to one of its leaves.
struct LeafPath {
  // Which of the schema's own fields holds it.
  int field = 0;
  // Which field to take of each struct on the way.
  std::vector<int> children = {};
  // The lengths that the field's metadata promises for its lists, if any.
  std::vector<int64_t> extents = {};
  bool has_dictionary = false;
};

// Appends a column and a path for each leaf, depth first, which is also the
// order of a Parquet file's own columns.
void ListLeaves(const arrow::Schema& schema, std::vector<TableColumn>& columns,
                std::vector<LeafPath>& paths);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_TABLES_ARROW_MODULE_LEAVES_H_
