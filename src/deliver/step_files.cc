#include "src/deliver/step_files.h"

#include <algorithm>
#include <functional>

#include "src/base/group.h"

namespace isofeed::internal {

namespace {

// Asks those of the step's sources that lie in files, until one passes. It asks
// all the pipeline's instead where those are fewer than the step's pieces.
template <typename Test>
bool AnySource(const CompiledPipeline& pipeline, const StepPlan& plan,
               const Test& test) {
  const auto& sources = pipeline.sources;
  const auto pieces = plan.rows.pieces();
  const bool all = sources.size() <= pieces.size();
  for (size_t i = 0; i < std::min(sources.size(), pieces.size()); ++i) {
    const StoredRecords* stored =
        sources[all ? i : pipeline.leaf_sources[pieces[i].leaf]]
            .records->stored();
    if (stored != nullptr && test(*stored)) return true;
  }
  return false;
}

}  // namespace

void ReadAhead(const CompiledPipeline& pipeline, const StepPlan& plan,
               absl::Span<const FeatureSet> needed_features, Arena& arena) {
  const auto& sources = pipeline.sources;
  const auto pieces = plan.rows.pieces();
  if (!AnySource(pipeline, plan, std::mem_fn(&StoredRecords::wants_read_ahead)))
    return;
  arena.Reset();
  const auto keys = arena.Array<uint32_t>(pieces.size());
  const auto own = arena.Array<Piece>(pieces.size());
  for (size_t i = 0; i < keys.size(); ++i)
    keys[i] = pipeline.leaf_sources[pieces[i].leaf];
  for (const auto& [source, members] :
       GroupByKey(keys, sources.size(), arena)) {
    const StoredRecords* stored = sources[source].records->stored();
    if (stored == nullptr || !stored->wants_read_ahead() ||
        needed_features[source].empty())
      continue;
    for (size_t i = 0; i < members.size(); ++i) own[i] = pieces[members[i]];
    stored->ReadAhead(own.first(members.size()), needed_features[source]);
  }
}

absl::Status ConfirmReads(const CompiledPipeline& pipeline,
                          const StepPlan& plan) {
  absl::Status status;
  AnySource(pipeline, plan, [&](const StoredRecords& stored) {
    return !(status = stored.ConfirmReads(/*thorough=*/false)).ok();
  });
  return status;
}

}  // namespace isofeed::internal
