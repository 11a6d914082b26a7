#ifndef ISOFEED_SRC_REPLAY_NEXT_HISTORY_H_
#define ISOFEED_SRC_REPLAY_NEXT_HISTORY_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "isofeed/proto/checkpoint.pb.h"
#include "src/compile/bindings.h"
#include "src/compile/compiled_pipeline.h"
#include "src/replay/identity.h"

namespace isofeed::internal {

// A job that resumes, with what has changed since its checkpoint.
struct Resumption {
  const proto::Checkpoint& saved;
  std::shared_ptr<const CompiledPipeline> pipeline;
  const BoundCode& code;
  // The checkpoint's, as far as they serve for `pipeline`.
  Cursors cursors;
  std::vector<GrownSource> grown;
  std::optional<uint64_t> earlier_pack_length;
};

// The history under which the job's past stays as it was, and the changes take
// effect as early as they can. Fails, with the fix, if there is none.
absl::StatusOr<proto::History> NextHistory(const Resumption& job);

// Adds to `history` that each use of a source had its earlier records until
// `epoch` began.
void AddGrowth(const CompiledPipeline& pipeline, const GrownSource& source,
               uint64_t epoch, proto::History& history);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_REPLAY_NEXT_HISTORY_H_
