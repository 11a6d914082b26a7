#ifndef ISOFEED_SRC_COMPILE_BATCH_PHASES_H_
#define ISOFEED_SRC_COMPILE_BATCH_PHASES_H_

#include <vector>

#include "absl/status/status.h"
#include "isofeed/pipeline/stage_options.h"
#include "isofeed/proto/pipeline.pb.h"
#include "src/order/batching.h"

namespace isofeed::internal {

using BatchPhases = google::protobuf::RepeatedPtrField<proto::Batch::Phase>;

BatchPhases SpecOfPhases(const std::vector<BatchPhase>& phases);

// Checks the phases, and makes them the schedule of an order whose first size
// is set.
absl::Status AddBatchPhases(const BatchPhases& phases, BatchedOrder& order);

// Warns of a phase that starts past the end of an epoch of known length, as its
// step may have been counted from the start of the job.
void WarnOfLatePhases(const proto::Stage& stage, const BatchedOrder& order);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_COMPILE_BATCH_PHASES_H_
