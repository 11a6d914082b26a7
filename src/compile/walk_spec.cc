#include "src/compile/walk_spec.h"

namespace isofeed::internal {

std::vector<Stages*> MutableInputs(proto::Stage& stage) {
  std::vector<Stages*> lists;
  const auto add_inputs = [&](auto* spec) {
    for (auto& input : *spec->mutable_inputs())
      lists.push_back(input.mutable_stages());
  };
  if (stage.has_concatenate()) add_inputs(stage.mutable_concatenate());
  if (stage.has_zip()) add_inputs(stage.mutable_zip());
  if (stage.has_sample_from_datasets())
    add_inputs(stage.mutable_sample_from_datasets());
  if (stage.has_interleave()) add_inputs(stage.mutable_interleave());
  if (stage.has_choose_from_datasets())
    add_inputs(stage.mutable_choose_from_datasets());
  return lists;
}

void WalkStages(Stages& stages,
                const std::function<void(proto::Stage&)>& visit) {
  for (proto::Stage& stage : stages) {
    for (Stages* input : MutableInputs(stage)) WalkStages(*input, visit);
    visit(stage);
  }
}

std::string* MutableRoot(proto::Stage& stage) {
  if (stage.has_files()) return stage.mutable_files()->mutable_root();
  if (stage.has_snapshot()) return stage.mutable_snapshot()->mutable_root();
  if (stage.has_read_file()) return stage.mutable_read_file()->mutable_root();
  return stage.has_tokens() ? stage.mutable_tokens()->mutable_root() : nullptr;
}

std::string* MutableSourceName(proto::Stage& stage) {
  if (stage.has_range()) return stage.mutable_range()->mutable_name();
  if (stage.has_files()) return stage.mutable_files()->mutable_name();
  if (stage.has_tokens()) return stage.mutable_tokens()->mutable_name();
  return stage.has_custom_source()
             ? stage.mutable_custom_source()->mutable_name()
             : nullptr;
}

}  // namespace isofeed::internal
