#ifndef ISOFEED_SRC_REPLAY_IDENTITY_H_
#define ISOFEED_SRC_REPLAY_IDENTITY_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "isofeed/proto/checkpoint.pb.h"
#include "src/compile/compiled_pipeline.h"

namespace isofeed::internal {

// What checkpoints, recordings and logs know a pipeline and its data by.

// Reads samples of the data.
absl::StatusOr<proto::Identity> IdentityOf(const CompiledPipeline& pipeline,
                                           uint64_t seed);

// Of the stages, without the seed.
uint64_t PipelineHash(const proto::Identity& identity);

// Fails, and says what differs, unless `now` has the same stages. Seeds are not
// compared.
absl::Status CheckSameStages(proto::Pipeline saved, proto::Pipeline now);

// The same for the data of each saved source that `pipeline` still has.
absl::Status CheckSameData(const proto::Identity& saved,
                           const proto::Identity& now,
                           const CompiledPipeline& pipeline);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_REPLAY_IDENTITY_H_
