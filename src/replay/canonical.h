#ifndef ISOFEED_SRC_REPLAY_CANONICAL_H_
#define ISOFEED_SRC_REPLAY_CANONICAL_H_

#include "isofeed/proto/pipeline.pb.h"
#include "src/compile/compiled_pipeline.h"

namespace isofeed::internal {

// The spec with implied names spelled out, defaults spelled one way, and
// without what cannot change a batch. Stored files hold this form, so a field
// that exists must keep its spelling.
proto::Pipeline Canonical(proto::Pipeline spec,
                          const CompiledPipeline& pipeline);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_REPLAY_CANONICAL_H_
