#include "src/replay/next_history.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "google/protobuf/util/message_differencer.h"
#include "src/base/log.h"
#include "src/base/status.h"
#include "src/compile/history.h"
#include "src/order/lanes.h"

namespace isofeed::internal {

namespace {

using Growth = proto::History::Growth;

template <typename List, typename Entry>
bool HasEntry(const List& list, const Entry& entry) {
  return std::ranges::any_of(list, [&](const Entry& other) {
    return google::protobuf::util::MessageDifferencer::Equals(other, entry);
  });
}

absl::Status ChangedHistory(const proto::Checkpoint& saved) {
  return Refused(
      "the pipeline's history would change steps that were taken; leave it "
      "out, or give the checkpoint's, which is { ",
      HistoryAsText(saved.identity().pipeline().history()), " }");
}

// The checkpoint's history, and the growth that only the spec knows of.
absl::StatusOr<proto::History> HistorySoFar(const Resumption& job) {
  proto::History history = job.saved.identity().pipeline().history();
  // A mixture may lose an input that it has never drawn from.
  auto& growth = *history.mutable_growth();
  growth.erase(
      std::remove_if(growth.begin(), growth.end(),
                     [&](const Growth& entry) {
                       return std::ranges::count(
                                  job.pipeline->sources, entry.source(),
                                  &CompiledPipeline::NamedSource::name) == 0;
                     }),
      growth.end());
  for (const Growth& entry : job.pipeline->spec.history().growth()) {
    if (HasEntry(growth, entry)) continue;
    for (const auto& source : job.saved.identity().sources()) {
      if (source.name() == entry.source() && entry.records() < source.records())
        return ChangedHistory(job.saved);
    }
    *growth.Add() = entry;
  }
  return history;
}

// How far the job had come in the epoch of its checkpoint.
struct EpochSoFar {
  bool is_endless = false;
  bool is_over = false;
  bool reaches_rest_of_lanes = false;
  // For each leaf, as Node::FindPassesBegun gives them.
  std::vector<uint64_t> passes_begun;
};

// It plans the epoch as it was before the changes.
absl::StatusOr<EpochSoFar> SurveyEpoch(const Resumption& job,
                                       proto::History history, Position next) {
  for (const GrownSource& source : job.grown)
    AddGrowth(*job.pipeline, source, SaturatingAdd(next.epoch, 1), history);
  if (job.earlier_pack_length) {
    proto::History::PackLength& earlier = *history.add_pack_lengths();
    earlier.set_length(*job.earlier_pack_length);
    earlier.set_until_epoch(SaturatingAdd(next.epoch, 1));
  }
  ISOFEED_ASSIGN_OR_RETURN(const auto pipeline,
                           ReplaceHistory(job.pipeline, job.code, history));
  const BatchedOrder& order = pipeline->order;
  const uint64_t seed = job.saved.identity().pipeline().seed();
  const Visit visit = {seed, next.epoch};
  EpochSoFar epoch = {
      .is_endless = order.root->endless(),
      .passes_begun = std::vector<uint64_t>(pipeline->leaf_sources.size())};
  if (next.step == 0) return epoch;

  Workspace workspace;
  order.root->RestoreCursors(workspace, job.cursors);
  ISOFEED_ASSIGN_OR_RETURN(
      const uint64_t steps,
      MakeBatchPlanner(order, seed)
          ->CountSteps(workspace, next.epoch, next.step + 1));
  epoch.is_over = steps <= next.step;
  const uint64_t rows = order.RootRowsBefore(next);
  ISOFEED_RETURN_IF_ERROR(Guarded([&] {
    if (epoch.is_over) {
      std::ranges::fill(epoch.passes_begun, kEndless);
      return absl::OkStatus();
    }
    epoch.reaches_rest_of_lanes =
        ReachesRestOfLanes(*order.root, workspace, visit, rows);
    if (!job.grown.empty())
      order.root->FindPassesBegun(workspace, visit, rows,
                                  absl::MakeSpan(epoch.passes_begun));
    return workspace.error;
  }));
  return epoch;
}

absl::Status JoinAtNextPass(const CompiledPipeline& pipeline,
                            const GrownSource& source, uint64_t epoch,
                            const EpochSoFar& so_far, proto::History& history) {
  const auto& [name, records] = pipeline.sources[source.index];
  const uint64_t added = records->size() - source.earlier_records;
  for (uint32_t leaf = 0, use = 0; leaf < pipeline.leaf_sources.size();
       ++leaf) {
    if (pipeline.leaf_sources[leaf] != source.index) continue;
    const uint64_t begun = so_far.passes_begun[leaf];
    if (begun == kEndless && so_far.is_endless)
      return Refused("source \"", name, "\" has ", added,
                     " new records, but this endless epoch has no next pass "
                     "over it for them to join; take the new files away, or "
                     "mix them in as a source of their own");
    Growth growth;
    growth.set_source(name);
    growth.set_use(use++);
    growth.set_records(source.earlier_records);
    growth.set_until_epoch(begun == kEndless ? epoch + 1 : epoch);
    growth.set_until_pass(begun == kEndless ? 0 : begun);
    const auto holds_back_as_long = [&](const Growth& other) {
      return other.source() == growth.source() && other.use() == growth.use() &&
             other.records() == growth.records() &&
             std::pair(other.until_epoch(), other.until_pass()) >=
                 std::pair(growth.until_epoch(), growth.until_pass());
    };
    if (std::ranges::any_of(history.growth(), holds_back_as_long)) continue;
    LogWarning(absl::StrCat("source \"", name, "\" has ", added,
                            " new records, which join at pass ",
                            growth.until_pass(), " of epoch ",
                            growth.until_epoch()));
    *history.add_growth() = std::move(growth);
  }
  return absl::OkStatus();
}

absl::Status EndPackLength(const Resumption& job, Position next,
                           const EpochSoFar& so_far, proto::History& history) {
  if (so_far.is_over) next = {next.epoch + 1, 0};
  const absl::Status free =
      so_far.reaches_rest_of_lanes
          ? Refused("the lanes are giving their last rows")
          : CheckPackLengthCanChange(job.pipeline->spec);
  if (next.step > 0 && !free.ok())
    return Refused(
        "a new pack length would lose or repeat tokens here, because ",
        free.message(), "; keep length: ", *job.earlier_pack_length,
        so_far.is_endless
            ? ", or start a new job"
            : ", and change it at a checkpoint after an epoch's last step");
  proto::History::PackLength& earlier = *history.add_pack_lengths();
  earlier.set_length(*job.earlier_pack_length);
  earlier.set_until_epoch(next.epoch);
  earlier.set_until_step(next.step);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<proto::History> NextHistory(const Resumption& job) {
  ISOFEED_ASSIGN_OR_RETURN(proto::History history, HistorySoFar(job));
  const Position next = {job.saved.next().epoch(), job.saved.next().step()};
  if ((!job.grown.empty() || job.earlier_pack_length) && next != Position{}) {
    ISOFEED_ASSIGN_OR_RETURN(const EpochSoFar so_far,
                             SurveyEpoch(job, history, next));
    for (const GrownSource& source : job.grown)
      ISOFEED_RETURN_IF_ERROR(
          JoinAtNextPass(*job.pipeline, source, next.epoch, so_far, history));
    if (job.earlier_pack_length)
      ISOFEED_RETURN_IF_ERROR(EndPackLength(job, next, so_far, history));
  }
  for (const auto& earlier : job.pipeline->spec.history().pack_lengths()) {
    if (!HasEntry(history.pack_lengths(), earlier))
      return ChangedHistory(job.saved);
  }
  return history;
}

void AddGrowth(const CompiledPipeline& pipeline, const GrownSource& source,
               uint64_t epoch, proto::History& history) {
  const auto uses = std::ranges::count(pipeline.leaf_sources, source.index);
  for (uint32_t use = 0; use < uses; ++use) {
    Growth& growth = *history.add_growth();
    growth.set_source(pipeline.sources[source.index].name);
    growth.set_use(use);
    growth.set_records(source.earlier_records);
    growth.set_until_epoch(epoch);
  }
}

}  // namespace isofeed::internal
