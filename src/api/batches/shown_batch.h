#ifndef ISOFEED_SRC_API_BATCHES_SHOWN_BATCH_H_
#define ISOFEED_SRC_API_BATCHES_SHOWN_BATCH_H_

#include <cstddef>
#include <vector>

#include "absl/status/statusor.h"
#include "isofeed/pipeline/show.h"
#include "src/base/features.h"
#include "src/base/status.h"

namespace isofeed::internal {

// Checks that the batch can be shown, and returns the features that were
// chosen.
inline absl::StatusOr<std::vector<size_t>> FeaturesToShow(
    const Batch& batch, const ShowOptions& options) {
  if (!batch)
    return Invalid("this is the end of the data; show an earlier step");
  if (batch.device().is_cuda())
    return Invalid("this batch is on a GPU; take the same step on the host");
  return FindFeatures(batch.schema(), options.features);
}

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_API_BATCHES_SHOWN_BATCH_H_
