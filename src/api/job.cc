#include "src/api/job.h"

#include <algorithm>
#include <filesystem>

#include "src/api/access.h"
#include "src/api/description.h"
#include "src/api/ring_options.h"
#include "src/base/log.h"
#include "src/base/status.h"
#include "src/compile/walk_spec.h"
#include "src/image/image_stage.h"
#include "src/order/identity.h"
#include "src/order/step_sequence.h"
#include "src/replay/identity.h"
#include "src/replay/mixture_past.h"
#include "src/replay/recorded_steps.h"
#include "src/rng/hash.h"

namespace isofeed::internal {

namespace {

// A checkpoint of more files than this names only the source that has changed.
constexpr int kMostFilesInCheckpoint = 48;

absl::Status WithFix(const absl::Status& status, absl::string_view what,
                     absl::string_view fix) {
  return status.ok() ? status
                     : absl::Status(status.code(),
                                    absl::StrCat(what, ": ", status.message(),
                                                 "; ", fix));
}

void Store(Position position, proto::Position* stored) {
  stored->set_epoch(position.epoch);
  stored->set_step(position.step);
}

}  // namespace

Tally OrderTally(const StepPlan& plan, const CompiledPipeline& pipeline) {
  return {.elements = plan.rows.size(),
          .order =
              OrderChecksum(plan.rows, 0, plan.rows.size(), plan.epoch,
                            plan.position + plan.first_row, pipeline.leaf_ids)};
}

absl::StatusOr<Job> Job::Create(const Dataset& dataset,
                                const IterateOptions& options) {
  ISOFEED_RETURN_IF_ERROR(CheckReplica(options.replica));
  Job job(dataset);
  ISOFEED_ASSIGN_OR_RETURN(job.pipeline_, DatasetAccess::Compiled(dataset));
  job.seed_ = options.seed.value_or(DatasetAccess::Of(dataset).spec.seed());
  job.origin_ = {options.first_epoch.value_or(0), options.start_step};
  if (options.replay) ISOFEED_RETURN_IF_ERROR(job.AdoptRecording(options));
  if (job.origin_.epoch == kEndless)
    return Invalid("first_epoch is ", kEndless, "; use a smaller number");
  job.start_.next = job.origin_;

  job.earlier_.set_has_order(true);
  job.earlier_.set_has_content(true);
  if (options.resume) ISOFEED_RETURN_IF_ERROR(job.AdoptCheckpoint(options));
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

absl::Status Job::AdoptRecording(const IterateOptions& options) {
  replay_ = Access::Of(*options.replay);
  const proto::RecordingHeader& header = replay_->header();
  const std::string what = absl::StrCat("cannot replay ", replay_->path());
  seed_ = header.identity().pipeline().seed();
  if (options.seed.value_or(seed_) != seed_)
    return Refused(what, ": it has the seed ", seed_, ", not ", *options.seed,
                   "; a replay needs none, so leave it out");
  if (!options.first_epoch && !replay_->chunks().empty())
    origin_.epoch = replay_->chunks()[0].frame.epoch;

  ISOFEED_ASSIGN_OR_RETURN(const proto::Identity* now, Identity());
  ISOFEED_RETURN_IF_ERROR(
      WithFix(CheckSameStages(header.identity().pipeline(), now->pipeline()),
              what, "use the pipeline that was recorded"));
  ISOFEED_RETURN_IF_ERROR(
      WithFix(CheckSameData(header.identity(), *now, *pipeline_), what,
              "restore the data that was recorded"));
  if (!std::ranges::equal(header.leaf_sources(), pipeline_->leaf_sources))
    return Damaged(
        what, ": its header does not fit its own pipeline; use another copy");
  if (pipeline_->decodes_images && header.decoders() != ImageDecoderVersions())
    LogWarning(absl::StrCat(replay_->path(), " was recorded with ",
                            header.decoders(), " but is replayed with ",
                            ImageDecoderVersions(), "; pixels may differ"));
  return AddMasks(header.masked());
}

absl::Status Job::AdoptCheckpoint(const IterateOptions& options) {
  const proto::Checkpoint& saved = Access::Of(*options.resume);
  constexpr absl::string_view kWhat = "cannot resume from this checkpoint";
  const proto::Pipeline& before = saved.identity().pipeline();
  if (before.seed() != seed_)
    return Refused(kWhat, ": its seed is ", before.seed(),
                   " but this run's is ", seed_, "; use the same seed");
  ISOFEED_ASSIGN_OR_RETURN(const proto::Identity* now, Identity());
  ISOFEED_RETURN_IF_ERROR(WithFix(
      CheckSameStages(CutToPast(before, saved.mixture_rows()),
                      CutToPast(now->pipeline(), saved.mixture_rows())),
      kWhat,
      saved.mixture_rows().empty() || saved.mixture_rows(0) == kEndless
          ? "use the pipeline that was saved"
          : absl::StrCat(
                "keep it as it was, except for a mixture's phases from row ",
                saved.mixture_rows(0), " on")));
  ISOFEED_RETURN_IF_ERROR(
      WithFix(CheckSameData(saved.identity(), *now, *pipeline_), kWhat,
              "restore the data, or start a new job"));

  origin_ = {saved.origin().epoch(), saved.origin().step()};
  if (options.first_epoch.value_or(origin_.epoch) != origin_.epoch ||
      (options.start_step != 0 && options.start_step != origin_.step))
    return Refused(kWhat, ": its job began at epoch ", origin_.epoch, ", step ",
                   origin_.step,
                   "; give that first epoch and start step, or neither");
  start_ = {{saved.next().epoch(), saved.next().step()},
            saved.steps(),
            CursorsFor(saved, *pipeline_)};
  if (saved.has_replayed() &&
      (replay_ == nullptr ||
       replay_->HashBefore(start_.next) != saved.replayed()))
    return Refused(kWhat,
                   ": it was saved in a replay; replay the same recording");
  if (saved.steps() > 0) earlier_ = saved.tally();
  for (const proto::StepRange& range : saved.skipped())
    bounds_.skipped.push_back({range.epoch(), range.begin(), range.end()});
  return AddMasks(saved.masked());
}

absl::Status Job::AddSkipsAndMasks(const IterateOptions& options) {
  const auto saved = bounds_.skipped;
  for (StepRange range : options.skipped_steps) {
    if (range.end < range.begin)
      return Invalid("cannot skip steps [", range.begin, ", ", range.end,
                     "); put the lower one first");
    if (range.end == kEndless && pipeline_->order.root->endless() &&
        replay_ == nullptr)
      return Invalid("cannot skip all the steps from ", range.begin,
                     " of an endless epoch; give the range an end");
    const std::optional<uint64_t> steps =
        MakeBatchPlanner(pipeline_->order, seed_)->steps_per_epoch();
    if (replay_ == nullptr && range.begin >= steps.value_or(kEndless))
      return Invalid("cannot skip from step ", range.begin,
                     ", as an epoch has ", steps.value_or(kEndless),
                     "; count steps from 0 in each epoch");
    if (range.epoch < origin_.epoch || range.epoch >= bounds_.end_epoch)
      LogWarning(
          absl::StrCat("steps of epoch ", range.epoch,
                       " are to be skipped, but the job has no such epoch"));
    if (std::find(saved.begin(), saved.end(), range) != saved.end()) continue;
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

absl::Status Job::AddMasks(const MaskList& lists) {
  for (const proto::MaskedRecords& list : lists) {
    for (const uint64_t record : list.records()) {
      ISOFEED_ASSIGN_OR_RETURN(const uint32_t source,
                               FindSource({list.source(), record}));
      masked_.emplace(source, record);
    }
  }
  return absl::OkStatus();
}

Job::MaskList Job::ListMasks() const {
  MaskList lists;
  for (const auto& [source, record] : masked_) {
    const std::string& name = pipeline_->sources[source].name;
    if (lists.empty() || lists.rbegin()->source() != name)
      lists.Add()->set_source(name);
    lists.rbegin()->add_records(record);
  }
  return lists;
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

absl::StatusOr<Tally> Job::EarlierTally() {
  if (!earlier_.has_order()) {
    Tally tally;
    ISOFEED_RETURN_IF_ERROR(
        MakeSteps({origin_, kEndless, start_.steps, bounds_.skipped}, {})
            ->ForEach([&](const StepPlan& plan) {
              tally += OrderTally(plan, *pipeline_);
              return absl::OkStatus();
            }));
    earlier_.set_elements(tally.elements);
    earlier_.set_order_high(tally.order.high);
    earlier_.set_order_low(tally.order.low);
    earlier_.set_has_order(true);
  }
  return Tally{earlier_.elements(),
               earlier_.masked(),
               {earlier_.order_high(), earlier_.order_low()},
               {earlier_.content_high(), earlier_.content_low()}};
}

absl::StatusOr<const proto::Identity*> Job::Identity() {
  if (!identity_) {
    ISOFEED_RETURN_IF_ERROR(Guarded([&]() -> absl::Status {
      ISOFEED_ASSIGN_OR_RETURN(
          identity_,
          IdentityOf(DatasetAccess::Of(dataset_).spec, *pipeline_, seed_));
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
      print.steps = Mix64(print.steps + kGoldenGamma + word);
  };
  add({bounds_.start.epoch, bounds_.start.step, bounds_.end_epoch,
       bounds_.max_steps, start_.steps,
       replay_ == nullptr ? 0 : 1 + replay_->steps()});
  for (const StepRange& range : bounds_.skipped)
    add({range.epoch, range.begin, range.end});
  for (const auto& [source, record] : masked_) add({source, record});
  return print;
}

absl::StatusOr<proto::RecordingHeader> Job::RecordingHeader() {
  proto::RecordingHeader header;
  ISOFEED_ASSIGN_OR_RETURN(const proto::Identity* identity, Identity());
  *header.mutable_identity() = *identity;
  *header.mutable_spec() = DatasetAccess::Of(dataset_).spec;
  header.mutable_spec()->set_seed(seed_);
  WalkStages(*header.mutable_spec()->mutable_stages(), [](proto::Stage& stage) {
    if (stage.has_filter()) stage.mutable_filter()->clear_cache_file();
    std::error_code ignored;
    if (std::string* root = MutableRoot(stage))
      *root = std::filesystem::weakly_canonical(
          std::filesystem::absolute(root->empty() ? "." : *root, ignored),
          ignored);
  });
  header.mutable_leaf_sources()->Assign(pipeline_->leaf_sources.begin(),
                                        pipeline_->leaf_sources.end());
  *header.mutable_masked() = ListMasks();
  if (pipeline_->decodes_images) header.set_decoders(ImageDecoderVersions());
  return header;
}

absl::StatusOr<proto::Checkpoint> Job::CheckpointAt(const Progress& progress) {
  proto::Checkpoint saved;
  ISOFEED_ASSIGN_OR_RETURN(const proto::Identity* identity, Identity());
  *saved.mutable_identity() = *identity;
  int files = 0;
  for (proto::SourceFingerprint& source :
       *saved.mutable_identity()->mutable_sources()) {
    if (source.file_hashes_size() <= kMostFilesInCheckpoint - files) {
      files += source.file_hashes_size();
    } else {
      source.clear_file_hashes();
      source.clear_file_records();
    }
  }
  Store(origin_, saved.mutable_origin());
  Store(progress.next, saved.mutable_next());
  saved.set_steps(progress.steps);
  for (const StepRange& range : bounds_.skipped) {
    proto::StepRange& stored = *saved.add_skipped();
    stored.set_epoch(range.epoch);
    stored.set_begin(range.begin);
    stored.set_end(range.end);
  }
  *saved.mutable_masked() = ListMasks();
  saved.mutable_cursors()->Assign(progress.cursors.begin(),
                                  progress.cursors.end());

  if (!progress.cursors.empty())
    saved.mutable_leaf_sources()->Assign(pipeline_->leaf_sources.begin(),
                                         pipeline_->leaf_sources.end());
  if (replay_ != nullptr)
    saved.set_replayed(replay_->HashBefore(progress.next));

  // Once an epoch has ended, the past holds every phase.
  const bool whole = progress.next.epoch != origin_.epoch || replay_ != nullptr;
  ISOFEED_ASSIGN_OR_RETURN(
      const std::vector<uint64_t> rows,
      MixtureRows(pipeline_->order, {seed_, progress.next.epoch},
                  whole ? kEndless : progress.next.step, progress.cursors));
  saved.mutable_mixture_rows()->Assign(rows.begin(), rows.end());
  return saved;
}

}  // namespace isofeed::internal
