#ifndef ISOFEED_SRC_COMPILE_WALK_SPEC_H_
#define ISOFEED_SRC_COMPILE_WALK_SPEC_H_

#include <functional>

#include "proto/pipeline.pb.h"

namespace isofeed::internal {

// Calls `visit` on each stage of a list, after the stages of its inputs.
void WalkStages(google::protobuf::RepeatedPtrField<proto::Stage>& stages,
                const std::function<void(proto::Stage&)>& visit);

// The folder that a file source's paths start from, or null for another stage.
std::string* MutableRoot(proto::Stage& stage);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_COMPILE_WALK_SPEC_H_
