#ifndef ISOFEED_SRC_ORDER_SCANNED_H_
#define ISOFEED_SRC_ORDER_SCANNED_H_

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "src/order/mix_rule.h"
#include "src/order/node.h"
#include "src/order/record_table.h"

namespace isofeed::internal {

// Stages that decide by each record's metadata. docs/order.md defines each. All
// require an input whose rows are keyed by record.

using TablePtr = std::shared_ptr<const RecordTable>;

// Keeps the rows whose value is not 0.
NodePtr MakeScannedFilter(NodePtr input, TablePtr verdicts, uint64_t stage_id);
// The same for a stable input, whose kept rows can then come in any order.
NodePtr MakeIndexedFilter(NodePtr input,
                          std::shared_ptr<const KeptPositions> kept);

// A row of length n becomes n rows, whose first pieces have a length of 1.
NodePtr MakeUnbatch(NodePtr input, TablePtr lengths, uint64_t stage_id);

// In a packed row, each document's first piece says which part of it is there.
struct PackRule {
  enum class LongDocuments { kSplit, kTruncate, kDrop };
  // The length of the rows before a resumed job changed it.
  struct EarlierLength {
    uint32_t length;
    // For each lane, its first row of another length.
    std::vector<uint64_t> end_rows;
  };

  uint64_t stage_id = 0;
  TablePtr lengths;
  uint32_t length = 0;
  // For best fit.
  uint32_t window = 0;
  LongDocuments long_documents = LongDocuments::kSplit;
  // For MakeSplitPack alone. The earliest comes first.
  std::vector<EarlierLength> earlier_lengths = {};
};
NodePtr MakeSplitPack(NodePtr input, const PackRule& rule);
NodePtr MakeBestFitPack(NodePtr input, const PackRule& rule);

// These give the rows of MakeSplitPack and MakeUnbatch in any order, and keep
// nothing for each. They require a stable input, and the totals of its lengths.
NodePtr MakeIndexedPack(NodePtr input, const PackRule& rule,
                        std::shared_ptr<const RunningTotals> totals);
NodePtr MakeIndexedUnbatch(NodePtr input, TablePtr lengths,
                           std::shared_ptr<const RunningTotals> totals);

// Each row is a whole batch.
NodePtr MakeBuckets(NodePtr input, std::shared_ptr<const BucketRule> rule,
                    bool drop_remainder, uint64_t stage_id);

struct BudgetRule {
  uint64_t stage_id = 0;
  TablePtr lengths;
  // Pieces in each input row.
  size_t arity = 1;
  uint64_t budget = 0;
  uint64_t max_rows = 0;
  uint32_t window = 0;
  // Whether each row counts as the batch's longest, rounded up to `multiple`.
  bool padded = true;
  uint32_t multiple = 1;
};
// Each row is a whole batch. Requires that any input row fits the budget.
NodePtr MakeBudgetBatches(NodePtr input, const BudgetRule& rule);

// An input of a mixture whose weights count lengths.
struct MeasuredInput {
  TablePtr lengths;
  // It names the input in cursors, and stays the same if others are added.
  uint64_t id;
};
absl::StatusOr<NodePtr> MakeLengthMix(std::vector<NodePtr> inputs,
                                      std::vector<MeasuredInput> measured,
                                      MixRule rule);

// Walks a stable scan once and keeps its rows, which can then come in any
// order. Any other input is returned as it is.
absl::StatusOr<NodePtr> IndexIfStable(NodePtr input);

// How many input rows to scan at once, if each gives `pieces_per_row`.
inline uint64_t BlockRowsFor(uint64_t pieces_per_row) {
  return std::clamp<uint64_t>(65536 / (pieces_per_row + 1), 1, 1024);
}

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_ORDER_SCANNED_H_
