#ifndef ISOFEED_SRC_COMPILE_METADATA_H_
#define ISOFEED_SRC_COMPILE_METADATA_H_

#include <cstdint>
#include <functional>
#include <vector>

#include "absl/status/statusor.h"
#include "src/compile/compiler.h"
#include "src/order/scanned.h"

namespace isofeed::internal {

// Works out, once and in parallel, the number for each record that a scanned
// stage plans with.

// Fails, with the fix, unless each of the chain's rows is known by one record.
absl::Status CheckKeyedByRecord(const Chain& chain);

// The pieces in each of the chain's rows. Fails, with the fix, if that varies.
absl::StatusOr<size_t> ArityOf(const Chain& chain);

// From one row's cells of the features that were asked for.
using Measure = std::function<absl::StatusOr<uint32_t>(
    const Schema& schema, Columns cells, size_t row, Arena& arena)>;

// Loads each row that can reach the end of `chain`. A bad record that may be
// masked gets 1, so that it keeps a place to be masked in.
absl::StatusOr<RecordTable::Leaves> MeasureRows(
    Compiler& compiler, Chain& chain, const std::vector<size_t>& features,
    const Measure& measure);

// The first extents of a feature, from its sources' indexes where they have
// them.
absl::StatusOr<RecordTable::Leaves> MeasureLengths(Compiler& compiler,
                                                   Chain& chain,
                                                   size_t feature);

// Makes the table, and has checkpoints notice if it changes.
TablePtr AdoptTable(Compiler& compiler, const Chain& chain,
                    RecordTable::Leaves leaves);

absl::StatusOr<TablePtr> LengthsOf(Compiler& compiler, Chain& chain,
                                   size_t feature);

// Fails, and names a record, if a row that can reach the end of `chain` is
// longer than `limit`.
absl::Status CheckNoneLonger(Compiler& compiler, Chain& chain,
                             const RecordTable& lengths, uint64_t limit,
                             absl::string_view fix);

// Each leaf's record count. Fails if there are too many to keep a number for.
absl::StatusOr<std::vector<uint64_t>> LeafSizes(Compiler& compiler,
                                                const Chain& chain);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_COMPILE_METADATA_H_
