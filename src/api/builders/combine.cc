#include "isofeed/pipeline/combine.h"

#include <utility>

#include "src/compile/description.h"

namespace isofeed {

using internal::DatasetAccess;

namespace {

template <typename Spec>
Spec& AddInputs(const std::vector<Dataset>& inputs, Spec* spec) {
  for (const Dataset& input : inputs)
    *spec->add_inputs()->mutable_stages() =
        DatasetAccess::Of(input).spec.stages();
  return *spec;
}

}  // namespace

Dataset Concatenate(const std::vector<Dataset>& inputs) {
  proto::Stage stage;
  AddInputs(inputs, stage.mutable_concatenate());
  return DatasetAccess::Start(std::move(stage), inputs);
}

Dataset Zip(const std::vector<Dataset>& inputs) {
  proto::Stage stage;
  AddInputs(inputs, stage.mutable_zip());
  return DatasetAccess::Start(std::move(stage), inputs);
}

Dataset Interleave(const std::vector<Dataset>& inputs,
                   const InterleaveOptions& options) {
  proto::Stage stage;
  proto::Interleave& spec = AddInputs(inputs, stage.mutable_interleave());
  spec.set_cycle_length(options.cycle_length);
  if (options.block_length != 1) spec.set_block_length(options.block_length);
  return DatasetAccess::Start(std::move(stage), inputs);
}

Dataset ChooseFromDatasets(const std::vector<Dataset>& inputs,
                           const std::vector<uint32_t>& choices,
                           const ChooseOptions& options) {
  proto::Stage stage;
  proto::ChooseFromDatasets& spec =
      AddInputs(inputs, stage.mutable_choose_from_datasets());
  spec.mutable_choices()->Assign(choices.begin(), choices.end());
  if (options.repeat != 1) spec.mutable_repeat();
  if (options.repeat != 1 && options.repeat != kEndless)
    spec.mutable_repeat()->set_count(options.repeat);
  if (!options.stop_on_empty_dataset) spec.set_stop_on_empty_dataset(false);
  return DatasetAccess::Start(std::move(stage), inputs);
}

Dataset SampleFromDatasets(const std::vector<WeightedDataset>& inputs,
                           const SampleOptions& options) {
  std::vector<Dataset> datasets;
  datasets.reserve(inputs.size());
  for (const WeightedDataset& input : inputs) datasets.push_back(input.dataset);
  proto::Stage stage;
  proto::SampleFromDatasets& spec =
      AddInputs(datasets, stage.mutable_sample_from_datasets());
  for (int i = 0; i < spec.inputs_size(); ++i)
    spec.mutable_inputs(i)->set_weight(inputs[i].weight);
  spec.set_stop_on_empty_dataset(options.stop_on_empty_dataset);
  spec.set_window(options.window);
  spec.set_name(options.name);
  spec.set_weight_by_length(options.weight_by_length);
  for (const WeightPhase& phase : options.phases) {
    auto& added = *spec.add_phases();
    added.set_start(phase.start);
    added.mutable_weights()->Assign(phase.weights.begin(), phase.weights.end());
  }
  return DatasetAccess::Start(std::move(stage), datasets);
}

}  // namespace isofeed
