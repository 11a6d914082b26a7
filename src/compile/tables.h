// Gets the number for each record that a stage plans with. src/prepare runs the
// passes.

#ifndef ISOFEED_SRC_COMPILE_TABLES_H_
#define ISOFEED_SRC_COMPILE_TABLES_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "src/compile/compiler.h"
#include "src/order/scanned.h"
#include "src/prepare/measure.h"

namespace isofeed::internal {

// Fails, with the fix, unless each of the chain's rows is known by one record.
absl::Status CheckKeyedByRecord(const Chain& chain);

// The pieces in each of the chain's rows. Fails, with the fix, if that varies.
absl::StatusOr<size_t> ArityOf(const Chain& chain);

// Each leaf's record count. Fails if there are too many to keep a number for.
absl::StatusOr<std::vector<uint64_t>> LeafSizes(Compiler& compiler,
                                                const Chain& chain);

// Loads each row that can reach the end of `chain`, for the stage `asker`,
// which must say all that `measure` does. A record that is bad or masked gets 1
// if it may, so that it keeps a place to be masked in.
absl::StatusOr<RecordTable::Leaves> MeasureChain(
    Compiler& compiler, Chain& chain, const proto::Stage& asker,
    const std::vector<size_t>& features, const Measure& measure);

// The first extents of a feature, from its sources' indexes where they have
// them.
absl::StatusOr<RecordTable::Leaves> MeasureLengths(Compiler& compiler,
                                                   Chain& chain,
                                                   size_t feature);

// Passes each of a feature's lengths through `rule`, which the stage `asker`
// must describe.
absl::StatusOr<RecordTable::Leaves> JudgeLengths(
    Compiler& compiler, Chain& chain, const proto::Stage& asker, size_t feature,
    const std::function<uint32_t(uint32_t)>& rule);

// Makes the table, and has checkpoints notice if it changes.
TablePtr AdoptTable(Compiler& compiler, const Chain& chain,
                    RecordTable::Leaves leaves);

// MeasureLengths, and then AdoptTable. Tallies count the first lengths that a
// leaf is asked for as its tokens.
absl::StatusOr<TablePtr> LengthsOf(Compiler& compiler, Chain& chain,
                                   size_t feature);

// Fails, and names a record, if in a row that can reach the end of `chain`,
// `feature` is longer than `limit`.
absl::Status CheckNoneLonger(Compiler& compiler, Chain& chain, size_t feature,
                             const RecordTable& lengths, uint64_t limit,
                             absl::string_view fix);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_COMPILE_TABLES_H_
