#ifndef ISOFEED_SRC_PREPARE_MEASURE_H_
#define ISOFEED_SRC_PREPARE_MEASURE_H_

// The pass that loads rows to find the number that a stage plans with.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "src/load/loader.h"
#include "src/order/node.h"
#include "src/order/record_values.h"
#include "src/prepare/pass.h"
#include "src/prepare/provenance.h"

namespace isofeed::internal {

// From one row's cells of the features that were asked for.
using Measure = std::function<absl::StatusOr<uint32_t>(
    const Schema& schema, Columns cells, size_t row, Arena& arena)>;

// How to get a number out of a row.
struct Measurement {
  LoaderPtr loader;
  // Of the loader's schema.
  std::vector<size_t> features;
  Measure measure;
  // Whether `measure` looks only at the sizes of the cells.
  bool lengths_only = false;
  // Whether a bad record gets the number 1, and so a place to be masked in.
  bool masks_bad_records = false;
  // Whether a record counts as bad if any of its features is, even one that is
  // not measured. The order of a pipeline that masks depends on this.
  bool loads_all_features = false;
  // The fewest rows that are worth loading at once.
  uint64_t least_rows = 1;
};

// Loads rows, and gives each one's number or error. It fails as a whole if the
// numbers depend on random draws.
absl::StatusOr<std::vector<absl::StatusOr<uint32_t>>> MeasureRows(
    const Measurement& measurement, absl::Span<const RowRef> rows,
    absl::Span<const uint64_t> leaf_ids);

// Whether an error is the one that MeasureRows gives for random draws.
bool IsAboutRandomDraws(const absl::Status& status);

// The records of one leaf that a pass is to measure.
struct LeafToMeasure {
  const Node& root;
  uint32_t leaf;
  const RecordSource& source;
  std::string name;
  absl::Span<const uint64_t> leaf_ids;
  // It must already cover what is measured.
  const Provenance& provenance;
  // Records that the user has masked, which get the number 1 if they fail.
  std::set<uint64_t> masked;
};

struct MeasuredLeaf {
  // A record that cannot reach the root has the value 0.
  ValuesPtr values;
  PassResultPtr pass;
  // Those that got the number 1 because they were bad.
  std::vector<uint64_t> bad_records;
  // Whether any got it because it was masked and could not be measured.
  bool needed_masks = false;
};

absl::StatusOr<MeasuredLeaf> MeasureLeaf(const Measurement& measurement,
                                         const LeafToMeasure& leaf,
                                         const Preparation& preparation);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_PREPARE_MEASURE_H_
