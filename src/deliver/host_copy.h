#ifndef ISOFEED_SRC_DELIVER_HOST_COPY_H_
#define ISOFEED_SRC_DELIVER_HOST_COPY_H_

#include <cstddef>

#include "absl/types/span.h"
#include "src/load/context.h"

namespace isofeed::internal {

// Copies cells[i] to `base + rows[i].id * row_bytes`, unless the cell's data is
// null or is there already.
void GatherOnHost(std::byte* base, size_t row_bytes,
                  absl::Span<const RowRef> rows, const Cell* cells);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_DELIVER_HOST_COPY_H_
