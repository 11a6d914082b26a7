#ifndef ISOFEED_SRC_REPLAY_STAGE_CHANGES_H_
#define ISOFEED_SRC_REPLAY_STAGE_CHANGES_H_

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "isofeed/proto/checkpoint.pb.h"
#include "src/compile/compiled_pipeline.h"

namespace isofeed::internal {

// How a resumed job's stages differ from its checkpoint's, apart from the
// phases and inputs that it has not reached.
struct StageChanges {
  // Stages that move no row.
  bool adds_stages = false;
  // Set if the job packs to another length now.
  std::optional<uint64_t> earlier_pack_length;
};

// `now` is the identity of `pipeline`. It fails, and says what differs and how
// to fix that, at any other change. Histories are not compared.
absl::StatusOr<StageChanges> CompareStages(const proto::Checkpoint& saved,
                                           const proto::Identity& now,
                                           const CompiledPipeline& pipeline);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_REPLAY_STAGE_CHANGES_H_
