#ifndef ISOFEED_SRC_PREPARE_ROW_TOTALS_H_
#define ISOFEED_SRC_PREPARE_ROW_TOTALS_H_

// Passes over the rows of a stable node, after which a filter, a pack or an
// unbatch of it can give its rows in any order.

#include <memory>

#include "absl/status/statusor.h"
#include "src/order/node.h"
#include "src/order/record_table.h"
#include "src/prepare/pass.h"
#include "src/prepare/provenance.h"

namespace isofeed::internal {

// Both require a numbered node of known size, and a provenance that covers the
// node and the table.

absl::StatusOr<std::shared_ptr<const KeptPositions>> KeptPositionsOf(
    const Node& node, const RecordTable& verdicts, const Provenance& provenance,
    const Preparation& preparation);

absl::StatusOr<std::shared_ptr<const RunningTotals>> RunningTotalsOf(
    const Node& node, const RecordTable& lengths, const Provenance& provenance,
    const Preparation& preparation);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_PREPARE_ROW_TOTALS_H_
