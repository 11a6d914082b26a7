#include "src/replay/mixture_past.h"

#include <algorithm>

#include "src/base/status.h"
#include "src/compile/walk_spec.h"
#include "src/order/walk.h"
#include "src/replay/identity.h"

namespace isofeed::internal {

namespace {

bool HoldsMixture(const Node& node) {
  return node.is_mixture() ||
         std::any_of(node.inputs().begin(), node.inputs().end(),
                     [](const NodePtr& input) { return HoldsMixture(*input); });
}

void CollectMixtureRows(const Node& of_any_era, Workspace& workspace,
                        const Visit& visit, uint64_t rows,
                        std::vector<uint64_t>& out) {
  const Node& node = of_any_era.ForVisit(visit);
  if (!HoldsMixture(node)) return;
  if (rows != kEndless && !node.KeepsToPhases(workspace, visit, rows))
    rows = kEndless;
  if (node.is_mixture()) out.push_back(rows);
  const std::vector<uint64_t> reach =
      rows == kEndless ? std::vector<uint64_t>(node.inputs().size(), kEndless)
                       : node.InputReach(workspace, visit, rows);
  for (size_t i = 0; i < reach.size(); ++i) {
    if (node.Draws(i, rows))
      CollectMixtureRows(*node.inputs()[i], workspace, visit, reach[i], out);
  }
}

void CutMixture(proto::SampleFromDatasets& mix, uint64_t rows) {
  auto& phases = *mix.mutable_phases();
  while (!phases.empty() && phases.rbegin()->start() >= rows)
    phases.RemoveLast();
  for (int i = mix.inputs_size() - 1; i >= 0; --i) {
    const auto draws = [&](const auto& phase) {
      return i >= phase.weights_size() || phase.weights(i) > 0;
    };
    if (mix.inputs(i).weight() > 0 ||
        std::any_of(phases.begin(), phases.end(), draws))
      continue;
    mix.mutable_inputs()->DeleteSubrange(i, 1);
    for (auto& phase : phases)
      phase.mutable_weights()->erase(phase.weights().begin() + i);
  }
}

void CutStages(Stages& stages, absl::Span<const uint64_t>& mixture_rows) {
  for (proto::Stage& stage : stages) {
    if (stage.has_sample_from_datasets() && !mixture_rows.empty()) {
      CutMixture(*stage.mutable_sample_from_datasets(), mixture_rows.front());
      mixture_rows.remove_prefix(1);
    }
    for (Stages* input : MutableInputs(stage)) CutStages(*input, mixture_rows);
  }
}

}  // namespace

absl::StatusOr<std::vector<uint64_t>> MixtureRows(
    const BatchedOrder& order, const Visit& visit, uint64_t steps,
    absl::Span<const uint64_t> cursors) {
  Workspace workspace;
  order.root->RestoreCursors(workspace, cursors);
  std::vector<uint64_t> rows;
  ISOFEED_RETURN_IF_ERROR(Guarded([&] {
    CollectMixtureRows(*order.root, workspace, visit,
                       order.RootRowsBefore({visit.epoch, steps}), rows);
    return workspace.error;
  }));
  return rows;
}

Cursors CursorsFor(const proto::Checkpoint& saved, const proto::Identity& now,
                   const CompiledPipeline& pipeline) {
  if (saved.cursors().empty()) return {};
  const std::vector<uint32_t> new_leaves = MatchLeaves(
      saved.identity(), saved.leaf_sources(), now, pipeline.leaf_sources);
  Cursors cursors(saved.cursors().begin(), saved.cursors().end());
  return RenumberLeaves(absl::MakeSpan(cursors), new_leaves) ? cursors
                                                             : Cursors{};
}

proto::Pipeline CutToPast(proto::Pipeline spec,
                          absl::Span<const uint64_t> mixture_rows) {
  CutStages(*spec.mutable_stages(), mixture_rows);
  return spec;
}

}  // namespace isofeed::internal
