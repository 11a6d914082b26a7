#ifndef ISOFEED_SRC_TRANSFORMS_CUT_H_
#define ISOFEED_SRC_TRANSFORMS_CUT_H_

#include <cstddef>

#include "absl/status/statusor.h"
#include "isofeed/pipeline/stage_options.h"
#include "src/load/loader.h"

namespace isofeed::internal {

// Cuts a fixed feature along its first extent, for context parallelism.
// Requires an extent that divides into the chunks.
absl::StatusOr<LoaderPtr> MakeCutLoader(LoaderPtr input, size_t feature,
                                        ContextParallelOptions cut);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_TRANSFORMS_CUT_H_
