#ifndef ISOFEED_SRC_REPLAY_MIXTURE_PAST_H_
#define ISOFEED_SRC_REPLAY_MIXTURE_PAST_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "isofeed/proto/checkpoint.pb.h"
#include "src/compile/compiled_pipeline.h"
#include "src/order/batching.h"
#include "src/order/node.h"

namespace isofeed::internal {

// A resumed job may change whatever phases and inputs of a mixture it has not
// reached. These find the part that it has.

// How many rows of each mixture the first `steps` of a visit depend on, or
// kEndless for all. Outer mixtures come first; those never drawn are left out.
absl::StatusOr<std::vector<uint64_t>> MixtureRows(
    const BatchedOrder& order, const Visit& visit, uint64_t steps,
    absl::Span<const uint64_t> cursors);

// A checkpoint's cursors, for a pipeline whose inputs may have come and gone.
Cursors CursorsFor(const proto::Checkpoint& saved, const proto::Identity& now,
                   const CompiledPipeline& pipeline);

// `spec` without the phases and inputs that those rows do not reach.
proto::Pipeline CutToPast(proto::Pipeline spec,
                          absl::Span<const uint64_t> mixture_rows);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_REPLAY_MIXTURE_PAST_H_
