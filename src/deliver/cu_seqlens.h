#ifndef ISOFEED_SRC_DELIVER_CU_SEQLENS_H_
#define ISOFEED_SRC_DELIVER_CU_SEQLENS_H_

#include <cstdint>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "src/deliver/slot.h"

namespace isofeed::internal {

// cu_seqlens depends on which rows a replica has, so it is no feature of a row.
// It is made from the rows' segment lengths, which `cells` holds for the
// slice's valid rows. A row that is masked, or that pads the batch, is one
// segment.

// Adds its place to the end of the slice's layout.
void PlaceCuSeqlens(absl::Span<const Cell> cells, BatchSlice& slice);

absl::Status WriteCuSeqlens(absl::Span<const Cell> cells, uint32_t row_length,
                            BatchSlice& slice);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_DELIVER_CU_SEQLENS_H_
