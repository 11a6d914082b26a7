// Which recordings are of one job, whose stages and data may have changed where
// it was resumed.

#ifndef ISOFEED_SRC_REPLAY_LINEAGE_H_
#define ISOFEED_SRC_REPLAY_LINEAGE_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "isofeed/pipeline/position.h"
#include "isofeed/proto/recording.pb.h"
#include "src/order/rows.h"

namespace isofeed::internal {

// How to read a recording as a part of a later one.
struct Lineage {
  // Gives the pieces the leaf numbers of the later recording.
  void Renumber(absl::Span<Piece> pieces) const;

  // If the job was amended between the two, where. The earlier recording's
  // steps from there on were lost with its run.
  std::optional<Position> end = {};
  // Empty unless `end` is set.
  std::vector<uint32_t> leaves = {};
};

// Fails, and says why, unless both are of one job, and `later` gives the same
// bytes for the steps of `earlier`.
absl::StatusOr<Lineage> TraceLineage(const proto::RecordingHeader& earlier,
                                     const proto::RecordingHeader& later);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_REPLAY_LINEAGE_H_
