#include "src/compile/walk_spec.h"

namespace isofeed::internal {

void WalkStages(google::protobuf::RepeatedPtrField<proto::Stage>& stages,
                const std::function<void(proto::Stage&)>& visit) {
  const auto walk_inputs = [&](auto* spec) {
    for (auto& input : *spec->mutable_inputs())
      WalkStages(*input.mutable_stages(), visit);
  };
  for (proto::Stage& stage : stages) {
    if (stage.has_concatenate()) walk_inputs(stage.mutable_concatenate());
    if (stage.has_zip()) walk_inputs(stage.mutable_zip());
    if (stage.has_sample_from_datasets())
      walk_inputs(stage.mutable_sample_from_datasets());
    visit(stage);
  }
}

std::string* MutableRoot(proto::Stage& stage) {
  if (stage.has_files()) return stage.mutable_files()->mutable_root();
  return stage.has_tokens() ? stage.mutable_tokens()->mutable_root() : nullptr;
}

}  // namespace isofeed::internal
