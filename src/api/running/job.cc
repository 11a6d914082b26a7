#include "src/api/running/job.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "src/api/access.h"
#include "src/api/running/ring_options.h"
#include "src/base/fork.h"
#include "src/base/log.h"
#include "src/base/parallel_for.h"
#include "src/base/status.h"
#include "src/compile/compiler.h"
#include "src/compile/description.h"
#include "src/compile/source_counts.h"
#include "src/order/identity.h"
#include "src/order/step_sequence.h"
#include "src/replay/identity.h"
#include "src/replay/recorded_steps.h"
#include "src/replay/recording_file.h"
#include "src/rng/hash.h"

namespace isofeed::internal {

namespace {

// All the masks that the job will have. The passes over its data need them
// before anything else is known.
decltype(CompileOptions::masked) MasksOf(const IterateOptions& options) {
  decltype(CompileOptions::masked) masked;
  for (const RecordId& record : options.masked_records)
    masked[record.source].insert(record.record);
  const auto add = [&](const auto& lists) {
    for (const proto::MaskedRecords& list : lists)
      masked[list.source()].insert(list.records().begin(),
                                   list.records().end());
  };
  if (options.resume) add(Access::Of(*options.resume).masked());
  if (options.replay) add(Access::Of(*options.replay)->header().masked());
  return masked;
}

}  // namespace

absl::StatusOr<Job> Job::Create(const Dataset& dataset,
                                const IterateOptions& options) {
  ISOFEED_RETURN_IF_ERROR(CheckReplica(options.replica));
  Job job;
  const ThreadLimitScope threads(options.threads);
  ISOFEED_ASSIGN_OR_RETURN(
      job.pipeline_,
      DatasetAccess::Compiled(dataset, {.masked = MasksOf(options)}));
  job.seed_ = options.seed.value_or(DatasetAccess::Of(dataset).spec.seed());
  const BoundCode& code = DatasetAccess::Of(dataset).code;
  job.origin_ = {options.first_epoch.value_or(0), options.start_step};
  if (options.replay)
    ISOFEED_RETURN_IF_ERROR(job.AdoptRecording(options, code));
  if (job.origin_.epoch == kEndless)
    return Invalid("first_epoch is ", kEndless, "; use a smaller number");
  job.start_.next = job.origin_;

  if (options.resume)
    ISOFEED_RETURN_IF_ERROR(job.AdoptCheckpoint(options, code));
  job.bounds_.end_epoch =
      SaturatingAdd(job.origin_.epoch,
                    options.epochs.value_or(options.replay ? kEndless : 1));
  job.bounds_.start = job.start_.next;
  job.bounds_.max_steps =
      options.steps == kEndless
          ? kEndless
          : options.steps - std::min(options.steps, job.start_.steps);
  ISOFEED_RETURN_IF_ERROR(job.AddSkipsAndMasks(options));
  return job;
}

absl::StatusOr<Job> Job::CreateFinite(const Dataset& dataset,
                                      const IterateOptions& options) {
  absl::StatusOr<Job> job = Create(dataset, options);
  if (job.ok() && job->endless())
    return Invalid("this run never ends; give a number of steps");
  return job;
}

absl::Status Job::AddSkipsAndMasks(const IterateOptions& options) {
  const auto by_fields = [](const StepRange& a, const StepRange& b) {
    return std::tie(a.epoch, a.begin, a.end) <
           std::tie(b.epoch, b.begin, b.end);
  };
  std::vector<StepRange> saved = bounds_.skipped;
  std::sort(saved.begin(), saved.end(), by_fields);
  const std::optional<uint64_t> steps =
      MakeBatchPlanner(pipeline_->order, seed_)->steps_per_epoch();
  for (StepRange range : options.skipped_steps) {
    if (range.end < range.begin)
      return Invalid("cannot skip steps [", range.begin, ", ", range.end,
                     "); put the lower one first");
    if (range.end == kEndless && pipeline_->order.root->endless() &&
        replay_ == nullptr)
      return Invalid("cannot skip all the steps from ", range.begin,
                     " of an endless epoch; give the range an end");
    if (replay_ == nullptr && range.begin >= steps.value_or(kEndless))
      return Invalid("cannot skip from step ", range.begin,
                     ", as an epoch has ", steps.value_or(kEndless),
                     "; count steps from 0 in each epoch");
    if (range.epoch < origin_.epoch)
      return Invalid("cannot skip steps of epoch ", range.epoch,
                     ", as the job begins with epoch ", origin_.epoch,
                     "; name the epoch of the steps");
    // A resumed run may add epochs.
    if (range.epoch >= bounds_.end_epoch)
      LogWarning(
          absl::StrCat("steps of epoch ", range.epoch,
                       " are to be skipped, but the job has no such epoch"));
    if (std::binary_search(saved.begin(), saved.end(), range, by_fields))
      continue;
    // Steps that the job has taken stay taken.
    if (start_.steps > 0 && range.epoch < start_.next.epoch) continue;
    if (start_.steps > 0 && range.epoch == start_.next.epoch)
      range.begin = std::max(range.begin, start_.next.step);
    if (range.begin < range.end) bounds_.skipped.push_back(range);
  }
  for (const RecordId& record : options.masked_records) {
    ISOFEED_ASSIGN_OR_RETURN(const uint32_t source, FindSource(record));
    masked_.emplace(source, record.record);
  }
  return absl::OkStatus();
}

absl::StatusOr<uint32_t> Job::FindSource(const RecordId& record) const {
  const auto& sources = pipeline_->sources;
  const auto found = record.source.empty() && sources.size() == 1
                         ? sources.begin()
                         : std::find_if(sources.begin(), sources.end(),
                                        [&](const auto& source) {
                                          return source.name == record.source;
                                        });
  if (found == sources.end()) {
    std::string names;
    for (size_t i = 0; i < std::min<size_t>(sources.size(), 8); ++i)
      absl::StrAppend(&names, i == 0 ? "\"" : ", \"", sources[i].name, "\"");
    return Invalid("no source is named \"", record.source, "\"; use one of ",
                   names, sources.size() > 8 ? " and others" : "");
  }
  if (record.record >= found->records->size())
    return Invalid("source \"", found->name, "\" has no record ", record.record,
                   "; use a number below ", found->records->size());
  return found - sources.begin();
}

bool Job::endless() const {
  return replay_ == nullptr && bounds_.max_steps == kEndless &&
         bounds_.start.epoch < bounds_.end_epoch &&
         (pipeline_->order.root->endless() || bounds_.end_epoch == kEndless);
}

std::unique_ptr<Steps> Job::MakeSteps(const RunBounds& bounds,
                                      Replica replica) const {
  if (replay_ != nullptr)
    return MakeRecordedSteps(replay_, pipeline_->order, bounds, replica);
  auto steps = std::make_unique<StepSequence>(
      MakeBatchPlanner(pipeline_->order, seed_), bounds, replica);
  pipeline_->order.root->RestoreCursors(steps->workspace(), start_.cursors);
  return steps;
}

absl::StatusOr<Tally> Job::PlanTally(Steps& steps) const {
  Tally tally;
  SourceTotals totals;
  std::vector<LeafCount> counts;
  ISOFEED_RETURN_IF_ERROR(Guarded([&] {
    return steps.ForEach([&](const StepPlan& plan) {
      tally.elements += plan.rows.size();
      tally.order +=
          OrderChecksum(plan.rows, 0, plan.rows.size(), plan.epoch,
                        plan.position + plan.first_row, pipeline_->leaf_ids);
      CountLeaves(*pipeline_, plan.rows, counts);
      totals.Add(counts);
      return absl::OkStatus();
    });
  }));
  tally.sources = totals.ByName(*pipeline_);
  return tally;
}

absl::StatusOr<Tally> Job::EarlierTally() {
  if (!earlier_.has_order) {
    ISOFEED_ASSIGN_OR_RETURN(
        const Tally tally,
        PlanTally(*MakeSteps({origin_, kEndless, start_.steps, bounds_.skipped},
                             {})));
    earlier_.tally.elements = tally.elements;
    earlier_.tally.order = tally.order;
    earlier_.tally.sources = tally.sources;
    earlier_.has_order = earlier_.has_sources = true;
  }
  return earlier_.tally;
}

absl::Status Job::ConfirmAllReads() const {
  if (ForkGeneration() != fork_generation_) return absl::OkStatus();
  // Only the first look need be thorough, as it takes in the files of all
  // sources.
  bool thorough = true;
  for (const auto& source : pipeline_->sources) {
    if (const StoredRecords* stored = source.records->stored())
      ISOFEED_RETURN_IF_ERROR(
          stored->ConfirmReads(std::exchange(thorough, false)));
  }
  return absl::OkStatus();
}

absl::StatusOr<const proto::Identity*> Job::Identity() {
  const std::lock_guard lock(*identity_mutex_);
  if (!identity_) {
    ISOFEED_RETURN_IF_ERROR(Guarded([&]() -> absl::Status {
      ISOFEED_ASSIGN_OR_RETURN(identity_, IdentityOf(*pipeline_, seed_));
      return absl::OkStatus();
    }));
  }
  return &*identity_;
}

absl::StatusOr<Fingerprint> Job::ComputeFingerprint() {
  ISOFEED_ASSIGN_OR_RETURN(const proto::Identity* identity, Identity());
  Fingerprint print = {.seed = seed_, .pipeline = PipelineHash(*identity)};
  for (const proto::SourceFingerprint& source : identity->sources())
    print.data = Mix64(print.data + source.hash());
  const auto add = [&](std::initializer_list<uint64_t> words) {
    for (const uint64_t word : words)
      print.schedule = Mix64(print.schedule + kGoldenGamma + word);
  };
  add({bounds_.start.epoch, bounds_.start.step, bounds_.end_epoch,
       bounds_.max_steps, start_.steps,
       replay_ == nullptr ? 0 : 1 + replay_->steps()});
  for (const StepRange& range : bounds_.skipped)
    add({range.epoch, range.begin, range.end});
  for (const auto& [source, record] : masked_) add({source, record});
  return print;
}

}  // namespace isofeed::internal
