#ifndef ISOFEED_SRC_DELIVER_ROW_ERRORS_H_
#define ISOFEED_SRC_DELIVER_ROW_ERRORS_H_

#include "absl/status/status.h"
#include "src/compile/compiled_pipeline.h"
#include "src/deliver/slot.h"

namespace isofeed::internal {

// Sorts the slot's row errors, and puts the step, row and record before each
// message. Returns the first error that the pipeline does not mask, or OK.
absl::Status FirstFatalError(const CompiledPipeline& pipeline, Slot& slot);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_DELIVER_ROW_ERRORS_H_
