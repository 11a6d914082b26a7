#ifndef ISOFEED_SRC_DELIVER_RAGGED_FEATURES_H_
#define ISOFEED_SRC_DELIVER_RAGGED_FEATURES_H_

#include "absl/status/status.h"
#include "src/compile/compiled_pipeline.h"
#include "src/deliver/slot.h"

namespace isofeed::internal {

// Copies the cells of features that vary in length to the end of the slice's
// buffer, and writes their offsets. Their places depend on the sizes of all the
// cells, so every row must have been loaded.
absl::Status GatherRagged(const CompiledPipeline& pipeline, BatchSlice& slice);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_DELIVER_RAGGED_FEATURES_H_
