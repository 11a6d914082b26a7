#ifndef ISOFEED_SRC_API_RUNNING_RING_OPTIONS_H_
#define ISOFEED_SRC_API_RUNNING_RING_OPTIONS_H_

#include <vector>

#include "absl/status/statusor.h"
#include "isofeed/pipeline/iterator.h"
#include "src/deliver/ring.h"

namespace isofeed::internal {

// Checks and defaults for the options that say how a job is run.

absl::Status CheckReplica(Replica replica);
absl::Status CheckPeer(Peer peer);

// The device of each replica of this process.
absl::StatusOr<std::vector<Device>> DevicesOf(const IterateOptions& options);

absl::StatusOr<RingOptions> RingOptionsOf(const IterateOptions& options,
                                          const CompiledPipeline& pipeline,
                                          const Filler& filler);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_API_RUNNING_RING_OPTIONS_H_
