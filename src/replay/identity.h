#ifndef ISOFEED_SRC_REPLAY_IDENTITY_H_
#define ISOFEED_SRC_REPLAY_IDENTITY_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "isofeed/proto/checkpoint.pb.h"
#include "src/compile/compiled_pipeline.h"

namespace isofeed::internal {

// What checkpoints, recordings and logs know a pipeline and its data by.

// Reads samples of the data.
absl::StatusOr<proto::Identity> IdentityOf(const CompiledPipeline& pipeline,
                                           uint64_t seed);

// Of the stages, without the seed.
uint64_t PipelineHash(const proto::Identity& identity);

// Of the stages, the seed and the data.
uint64_t IdentityHash(const proto::Identity& identity);

// The hashes that a source may have had when it held only its first `records`.
// There is one for each run of its first files that holds so many.
absl::StatusOr<std::vector<uint64_t>> EarlierHashesOfSource(
    const CompiledPipeline& pipeline, uint32_t source, uint64_t records);

// Fails, and says what differs, unless `now` has the same stages. Seeds are not
// compared.
absl::Status CheckSameStages(proto::Pipeline saved, proto::Pipeline now);

// A source that has gained files after its last one.
struct GrownSource {
  // Into CompiledPipeline::sources.
  uint32_t index;
  uint64_t earlier_records;
};

// Fails, and says what differs, unless each saved source that `pipeline` still
// has is the same, or has only grown.
absl::StatusOr<std::vector<GrownSource>> CompareData(
    const proto::Identity& saved, const proto::Identity& now,
    const CompiledPipeline& pipeline);

// For each leaf of an earlier pipeline, its number in a later one whose inputs
// may have come and gone, or UINT32_MAX if it has none.
std::vector<uint32_t> MatchLeaves(const proto::Identity& earlier,
                                  absl::Span<const uint32_t> earlier_sources,
                                  const proto::Identity& later,
                                  absl::Span<const uint32_t> later_sources);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_REPLAY_IDENTITY_H_
