#ifndef ISOFEED_SRC_DELIVER_CU_SEQLENS_H_
#define ISOFEED_SRC_DELIVER_CU_SEQLENS_H_

#include <cstdint>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "src/deliver/slot.h"

namespace isofeed::internal {

// cu_seqlens is the running total of the lengths of a slice's segments. It
// depends on which rows the replica has, so it cannot be a feature of a row. It
// is made from each row's segment lengths, which `cells` holds for the slice's
// valid rows. A row that is masked, or that pads the batch, is one segment.

// Adds room for cu_seqlens to the end of the slice's layout.
void PlaceCuSeqlens(absl::Span<const Cell> cells, BatchSlice& slice);

absl::Status WriteCuSeqlens(absl::Span<const Cell> cells, uint32_t row_length,
                            BatchSlice& slice);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_DELIVER_CU_SEQLENS_H_
