#ifndef ISOFEED_SRC_COMPILE_LANES_H_
#define ISOFEED_SRC_COMPILE_LANES_H_

#include "absl/status/status.h"
#include "src/compile/compiler.h"

namespace isofeed::internal {

// From here on, the chain gives one lane's rows. It does nothing if the chain
// does so already, or if there are no lanes.
absl::Status EnterLanes(const Compiler& compiler, Chain& chain);

// Refuses an endless repeat of the chain if some lane would have nothing to
// repeat.
absl::Status CheckEachLaneHasRows(const Compiler& compiler, Chain& chain);

// Joins the lanes at the end of the pipeline, once the size of its batches is
// known.
absl::Status MergeLanes(Compiler& compiler, Chain& chain);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_COMPILE_LANES_H_
