#include <algorithm>
#include <cmath>
#include <utility>

#include "src/base/features.h"
#include "src/base/log.h"
#include "src/compile/checks.h"
#include "src/compile/lanes.h"
#include "src/compile/limits.h"
#include "src/compile/stage_table.h"
#include "src/compile/tables.h"
#include "src/order/indexed.h"
#include "src/order/scanned.h"

namespace isofeed::internal {

namespace {

using Chains = std::vector<Chain>;

template <typename Inputs>
absl::StatusOr<Chains> CompileInputs(const Inputs& inputs, Compiler& compiler) {
  ISOFEED_RETURN_IF_ERROR(
      CheckBetween("the number of inputs", inputs.size(), 1, kMaxInputs));
  Chains chains;
  for (const auto& input : inputs) {
    ISOFEED_ASSIGN_OR_RETURN(
        Chain chain, compiler.CompileInput(input.stages(), chains.size()));
    chains.push_back(std::move(chain));
  }
  if (std::ranges::any_of(chains, &Chain::in_lanes)) {
    for (Chain& chain : chains)
      ISOFEED_RETURN_IF_ERROR(EnterLanes(compiler, chain));
  }
  return chains;
}

// Takes the inputs' order nodes, and gives `chain` their leaves and sources.
std::vector<NodePtr> Adopt(Chains& inputs, Chain& chain) {
  std::vector<NodePtr> nodes;
  for (Chain& input : inputs) {
    nodes.push_back(std::move(input.order));
    chain.source_ids.merge(input.source_ids);
    chain.provenances.insert(chain.provenances.end(), input.provenances.begin(),
                             input.provenances.end());
  }
  chain.in_lanes = inputs.front().in_lanes;
  chain.branch.first_leaf = inputs.front().branch.first_leaf;
  chain.branch.end_leaf = inputs.back().branch.end_leaf;
  return nodes;
}

// For stages whose every row comes from one input.
absl::StatusOr<std::vector<NodePtr>> AdoptAlternatives(Chains& inputs,
                                                       Chain& chain) {
  const Schema schema = inputs[0].schema();
  for (size_t i = 1; i < inputs.size(); ++i) {
    if (inputs[i].schema() != schema) {
      return Invalid("the schemas differ: inputs[0] has {", ToString(schema),
                     "} but inputs[", i, "] has {",
                     ToString(inputs[i].schema()),
                     "}; cast, select or rename features to match, or change a "
                     "shape with a map");
    }
  }
  // Conversions that all inputs share can wait, and so still run on a GPU.
  const bool shared =
      std::all_of(inputs.begin(), inputs.end(), [&](const Chain& input) {
        return input.deferred == inputs[0].deferred &&
               input.branch.loader->schema() ==
                   inputs[0].branch.loader->schema();
      });
  if (shared) chain.deferred = inputs[0].deferred;
  // A feature keeps its pad value if all the inputs agree on it.
  chain.pad_values = inputs[0].pad_values;
  std::erase_if(chain.pad_values, [&](const auto& pad) {
    return std::ranges::any_of(inputs, [&](const Chain& input) {
      return std::ranges::count(input.pad_values, pad) == 0;
    });
  });
  std::vector<LoaderBranch> branches;
  for (Chain& input : inputs) {
    if (!shared) ISOFEED_RETURN_IF_ERROR(input.Settle());
    branches.push_back(input.branch);
  }
  chain.branch.loader = MakeBranchLoader(std::move(branches));
  return Adopt(inputs, chain);
}

// An endless input is meant to be cut short, but a finite one is likely a slip.
void WarnOfUnequalSizes(const Chains& inputs) {
  std::set<uint64_t> sizes;
  for (const Chain& input : inputs)
    sizes.insert(input.order->traits().size.value_or(kEndless));
  sizes.erase(kEndless);
  if (sizes.size() > 1)
    LogWarning(absl::StrCat("zip: its inputs have from ", *sizes.begin(),
                            " to ", *sizes.rbegin(),
                            " rows, and it ends with the shortest; if that is "
                            "meant, `take` as many from each"));
}

// For stages whose inputs take turns in a pattern that is worked out now.
template <typename Inputs>
absl::StatusOr<std::vector<NodePtr>> CompileSizedInputs(const Inputs& specs,
                                                        Compiler& compiler,
                                                        Chain& chain) {
  ISOFEED_ASSIGN_OR_RETURN(Chains inputs, CompileInputs(specs, compiler));
  if (inputs[0].in_lanes)
    return Invalid(
        "with lanes, its inputs may not be shuffled, repeated or mixed; do "
        "that after it, or use sample_from_datasets");
  for (size_t i = 0; i < inputs.size(); ++i) {
    ISOFEED_ASSIGN_OR_RETURN(inputs[i].order,
                             IndexIfStable(std::move(inputs[i].order)));
    if (!inputs[i].order->traits().size)
      return Invalid("the size of inputs[", i,
                     "] depends on the order; filter or pack it before its "
                     "shuffle, or repeat it without a count");
  }
  return AdoptAlternatives(inputs, chain);
}

absl::Status CheckWeights(const std::vector<double>& weights, size_t inputs) {
  if (weights.size() != inputs)
    return Invalid("there are ", weights.size(), " weights for ", inputs,
                   " inputs; give each input one");
  for (size_t i = 0; i < inputs; ++i) {
    if (!std::isfinite(weights[i]) || weights[i] < 0)
      return Invalid("the weight of inputs[", i, "] is ", weights[i],
                     "; use a finite number of 0 or more");
  }
  if (*std::max_element(weights.begin(), weights.end()) == 0)
    return Invalid("every weight is 0; make at least one positive");
  return absl::OkStatus();
}

absl::StatusOr<MixRule> MixRuleOf(const proto::SampleFromDatasets& spec) {
  MixRule rule = {
      .phases = {MixPhase{}},
      .window = spec.has_window() ? spec.window() : kDefaultMixWindow,
      .stop_on_empty = spec.stop_on_empty_dataset()};
  ISOFEED_RETURN_IF_ERROR(CheckBetween("window", rule.window, 1, kMaxWindow));
  for (const auto& input : spec.inputs()) {
    if (input.has_weight()) rule.phases[0].weights.push_back(input.weight());
  }
  if (rule.phases[0].weights.empty())
    rule.phases[0].weights.assign(spec.inputs_size(), 1);
  ISOFEED_RETURN_IF_ERROR(
      CheckWeights(rule.phases[0].weights, spec.inputs_size()));
  for (const auto& phase : spec.phases()) {
    const uint64_t earliest = rule.phases.back().start + 1;
    rule.phases.push_back(
        {phase.start(), {phase.weights().begin(), phase.weights().end()}});
    absl::Status status =
        CheckBetween("start", phase.start(), earliest, kMaxRows);
    status.Update(CheckWeights(rule.phases.back().weights, spec.inputs_size()));
    ISOFEED_RETURN_IF_ERROR(At(status, "phases[", rule.phases.size() - 2, "]"));
  }
  return rule;
}

absl::StatusOr<MeasuredInput> MeasureInput(const std::string& feature_name,
                                           Compiler& compiler, Chain& input) {
  ISOFEED_ASSIGN_OR_RETURN(const size_t feature,
                           FindFeature(input.schema(), feature_name));
  ISOFEED_ASSIGN_OR_RETURN(TablePtr lengths,
                           LengthsOf(compiler, input, feature));
  if (input.order->endless() && lengths->Max() == 0)
    return Invalid(
        "every record of this endless input is empty, so it would never "
        "reach its share; check \"",
        feature_name, "\"");
  const uint64_t source = compiler.pipeline().leaf_ids[input.branch.first_leaf];
  return MeasuredInput{
      std::move(lengths),
      DeriveKey(source, compiler.NextRank(absl::StrCat("measured ", source)))};
}

// Empty unless the weights count lengths.
absl::StatusOr<std::vector<MeasuredInput>> MeasureInputs(
    const proto::SampleFromDatasets& spec, Compiler& compiler, Chains& inputs) {
  std::vector<MeasuredInput> measured;
  if (spec.weight_by_length().empty()) return measured;
  if (spec.has_window() && spec.window() != kDefaultMixWindow)
    return Invalid("window is ", spec.window(),
                   ", but weight_by_length keeps the shares from row to row; "
                   "leave the window out");
  for (Chain& input : inputs) {
    const auto own = MeasureInput(spec.weight_by_length(), compiler, input);
    ISOFEED_RETURN_IF_ERROR(
        At(own.status(), "weight_by_length of inputs[", measured.size(), "]"));
    measured.push_back(*own);
  }
  return measured;
}

}  // namespace

absl::Status CompileConcatenate(const proto::Stage& stage, Compiler& compiler,
                                Chain& chain) {
  const proto::Combine& spec = stage.concatenate();
  ISOFEED_ASSIGN_OR_RETURN(Chains inputs,
                           CompileInputs(spec.inputs(), compiler));
  ISOFEED_ASSIGN_OR_RETURN(auto nodes, AdoptAlternatives(inputs, chain));
  ISOFEED_ASSIGN_OR_RETURN(chain.order, MakeConcatenate(std::move(nodes)));
  return absl::OkStatus();
}

absl::Status CompileZip(const proto::Stage& stage, Compiler& compiler,
                        Chain& chain) {
  const proto::Combine& spec = stage.zip();
  ISOFEED_ASSIGN_OR_RETURN(Chains inputs,
                           CompileInputs(spec.inputs(), compiler));
  WarnOfUnequalSizes(inputs);
  std::map<std::string, int> uses;
  for (const Chain& input : inputs) {
    for (const Feature& feature : input.schema()) ++uses[feature.name];
  }
  const CompiledPipeline& pipeline = compiler.pipeline();
  Schema schema;
  std::vector<LoaderBranch> branches;
  for (const Chain& input : inputs) {
    const size_t first = schema.size();
    const std::string& source =
        pipeline.SourceOfLeaf(input.branch.first_leaf).name;
    for (Feature feature : input.branch.loader->schema()) {
      const auto pad = input.pad_values.find(feature.name);
      if (uses[feature.name] > 1)
        feature.name = absl::StrCat(source, ".", feature.name);
      if (pad != input.pad_values.end())
        chain.pad_values[feature.name] = pad->second;
      schema.push_back(std::move(feature));
    }
    for (Conversion conversion : input.deferred) {
      conversion.feature += first;
      conversion.output.name = schema[conversion.feature].name;
      chain.deferred.push_back(std::move(conversion));
    }
    branches.push_back(input.branch);
  }
  ISOFEED_RETURN_IF_ERROR(ValidateSchema(schema));
  chain.branch.loader = MakeZipLoader(std::move(branches), std::move(schema));
  chain.order = MakeZip(Adopt(inputs, chain));
  return absl::OkStatus();
}

absl::Status CompileInterleave(const proto::Stage& stage, Compiler& compiler,
                               Chain& chain) {
  const proto::Interleave& spec = stage.interleave();
  const uint64_t block = spec.has_block_length() ? spec.block_length() : 1;
  ISOFEED_RETURN_IF_ERROR(CheckBetween("block_length", block, 1, UINT32_MAX));
  ISOFEED_ASSIGN_OR_RETURN(auto nodes,
                           CompileSizedInputs(spec.inputs(), compiler, chain));
  ISOFEED_ASSIGN_OR_RETURN(
      chain.order,
      MakeInterleave(std::move(nodes),
                     spec.cycle_length() == 0 ? kEndless : spec.cycle_length(),
                     block));
  return absl::OkStatus();
}

absl::Status CompileChoose(const proto::Stage& stage, Compiler& compiler,
                           Chain& chain) {
  const proto::ChooseFromDatasets& spec = stage.choose_from_datasets();
  ISOFEED_ASSIGN_OR_RETURN(auto nodes,
                           CompileSizedInputs(spec.inputs(), compiler, chain));
  if (spec.choices().empty())
    return Invalid("it has no choices; list the input of each row");
  for (const uint32_t choice : spec.choices())
    ISOFEED_RETURN_IF_ERROR(
        CheckBetween("a choice", choice, 0, nodes.size() - 1));
  ISOFEED_RETURN_IF_ERROR(CheckRowCount(spec.repeat().count()));
  const uint64_t rounds = !spec.has_repeat()          ? 1
                          : spec.repeat().has_count() ? spec.repeat().count()
                                                      : kEndless;
  ISOFEED_ASSIGN_OR_RETURN(
      chain.order,
      MakeChoose(
          std::move(nodes), {spec.choices().begin(), spec.choices().end()},
          rounds,
          !spec.has_stop_on_empty_dataset() || spec.stop_on_empty_dataset()));
  return absl::OkStatus();
}

absl::Status CompileMix(const proto::Stage& stage, Compiler& compiler,
                        Chain& chain) {
  const proto::SampleFromDatasets& spec = stage.sample_from_datasets();
  ISOFEED_ASSIGN_OR_RETURN(Chains inputs,
                           CompileInputs(spec.inputs(), compiler));
  ISOFEED_ASSIGN_OR_RETURN(MixRule rule, MixRuleOf(spec));
  ISOFEED_ASSIGN_OR_RETURN(std::vector<MeasuredInput> measured,
                           MeasureInputs(spec, compiler, inputs));
  for (Chain& input : inputs)
    ISOFEED_RETURN_IF_ERROR(EnterLanes(compiler, input));
  for (size_t i = 1; i < rule.phases.size(); ++i) {
    rule.phases[i].start =
        DivideRoundingUp(rule.phases[i].start, compiler.lanes());
    if (rule.phases[i].start == rule.phases[i - 1].start)
      return Invalid(
          "phases[", i - 1, "] starts too soon after the one before it; with ",
          compiler.lanes(), " lanes, keep them that many rows apart");
  }
  // An input that joins in a later phase must not change any key.
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (rule.phases[0].weights[i] == 0) inputs[i].source_ids.clear();
  }
  ISOFEED_ASSIGN_OR_RETURN(auto nodes, AdoptAlternatives(inputs, chain));
  rule.stage_id = compiler.StageId("sample_from_datasets", chain, spec.name());
  ISOFEED_ASSIGN_OR_RETURN(
      chain.order, measured.empty() ? MakeMix(std::move(nodes), rule)
                                    : MakeLengthMix(std::move(nodes),
                                                    std::move(measured), rule));
  return absl::OkStatus();
}

}  // namespace isofeed::internal
