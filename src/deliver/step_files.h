#ifndef ISOFEED_SRC_DELIVER_STEP_FILES_H_
#define ISOFEED_SRC_DELIVER_STEP_FILES_H_

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "src/base/arena.h"
#include "src/compile/compiled_pipeline.h"
#include "src/order/planner.h"

namespace isofeed::internal {

// Tells the step's sources that lie in files which records they will be asked
// for. `needed_features` has an entry for each source. It resets the arena.
void ReadAhead(const CompiledPipeline& pipeline, const StepPlan& plan,
               absl::Span<const FeatureSet> needed_features, Arena& arena);

// Fails if a mapped file that the step's cells pointed into has changed. Call
// it after the step's rows have been copied.
absl::Status ConfirmReads(const CompiledPipeline& pipeline,
                          const StepPlan& plan);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_DELIVER_STEP_FILES_H_
