#ifndef ISOFEED_SRC_COMPILE_WALK_SPEC_H_
#define ISOFEED_SRC_COMPILE_WALK_SPEC_H_

#include <functional>
#include <string>
#include <vector>

#include "isofeed/proto/pipeline.pb.h"

namespace isofeed::internal {

using Stages = google::protobuf::RepeatedPtrField<proto::Stage>;

// The stage lists that a stage combines, in the order that they are compiled.
std::vector<Stages*> MutableInputs(proto::Stage& stage);

// Calls `visit` on each stage of a list, after the stages of its inputs.
void WalkStages(Stages& stages,
                const std::function<void(proto::Stage&)>& visit);

// The folder that a stage's paths start from, or null for another stage.
std::string* MutableRoot(proto::Stage& stage);

// Null unless the stage is a source.
std::string* MutableSourceName(proto::Stage& stage);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_COMPILE_WALK_SPEC_H_
