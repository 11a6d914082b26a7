// The passes that work on lengths, and load no record.

#ifndef ISOFEED_SRC_PREPARE_LENGTHS_H_
#define ISOFEED_SRC_PREPARE_LENGTHS_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>

#include "absl/status/statusor.h"
#include "src/order/record_table.h"
#include "src/prepare/measure.h"

namespace isofeed::internal {

// The Measure that gives the first extent of a row's first cell.
uint32_t LengthOfCell(const Schema& schema, Columns cells, size_t row,
                      Arena& arena);

// These two require a source with KnownLengths, and give null if some length is
// not known. The first copies them to the heap, and the second leaves them in
// the index.
absl::StatusOr<ValuesPtr> CopyOfKnownLengths(const RecordSource& source,
                                             size_t feature);
absl::StatusOr<ValuesPtr> KnownLengthsInPlace(const RecordSourcePtr& source,
                                              size_t feature,
                                              const Provenance& provenance,
                                              const Preparation& preparation);

// rule(value) for each record of `source`. `provenance` must cover the values
// and the rule.
absl::StatusOr<ValuesPtr> MappedValues(
    const RecordValues& values, const std::function<uint32_t(uint32_t)>& rule,
    const RecordSource& source, const Provenance& provenance,
    const Preparation& preparation);

// Only records that can reach the root count.
absl::StatusOr<std::optional<uint64_t>> FirstRecordLongerThan(
    uint64_t limit, const RecordTable& lengths, const LeafToMeasure& leaf,
    const Preparation& preparation);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_PREPARE_LENGTHS_H_
