#ifndef ISOFEED_SRC_PREPARE_REACHABLE_ROWS_H_
#define ISOFEED_SRC_PREPARE_REACHABLE_ROWS_H_

#include <cstdint>
#include <mutex>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "src/order/node.h"
#include "src/order/record_table.h"

namespace isofeed::internal {

// Finds the rows that start with a record of one leaf and can reach the root of
// an order tree, whatever the seed. A pass looks at no others. Thread-safe.
class ReachableRows {
 public:
  // `root` must be numbered, and its rows keyed by record.
  ReachableRows(const Node& root, uint32_t leaf);

  // Those whose first record is from `begin` to below `end`, in that order.
  absl::StatusOr<Rows> Of(uint64_t begin, uint64_t end) const;

 private:
  absl::Status ListPositions(Workspace& workspace, uint64_t begin, uint64_t end,
                             std::vector<uint64_t>& positions) const;
  absl::Status WalkAllRows() const;

  uint32_t leaf_;
  // A node above the leaf that gives the same rows on every visit.
  const Node* stable_;
  // The verdicts of the scanned filters between that node and the root.
  std::vector<const RecordTable*> filters_;

  mutable std::once_flag walked_;
  mutable absl::Status walk_status_;
  // Each row's first record and its position in `stable_`, sorted.
  mutable std::vector<std::pair<uint64_t, uint64_t>> walked_rows_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_PREPARE_REACHABLE_ROWS_H_
