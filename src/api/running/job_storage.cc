// The methods of Job that read and write checkpoints and recordings.

#include <algorithm>
#include <filesystem>

#include "src/api/access.h"
#include "src/api/running/job.h"
#include "src/base/log.h"
#include "src/base/status.h"
#include "src/compile/walk_spec.h"
#include "src/image/image_stage.h"
#include "src/replay/identity.h"
#include "src/replay/mixture_past.h"
#include "src/replay/next_history.h"
#include "src/replay/recording_file.h"
#include "src/store/file_system.h"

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

void Store(const KnownTally& known, proto::Tally* stored) {
  stored->set_elements(known.tally.elements);
  stored->set_masked(known.tally.masked);
  stored->set_order_high(known.tally.order.high);
  stored->set_order_low(known.tally.order.low);
  stored->set_content_high(known.tally.content.high);
  stored->set_content_low(known.tally.content.low);
  stored->set_has_order(known.has_order);
  stored->set_has_content(known.has_content);
  if (!known.has_sources) return;
  for (const auto& [name, given] : known.tally.sources) {
    proto::SourceTally& source = *stored->add_sources();
    source.set_source(name);
    source.set_records(given.records);
    source.set_tokens(given.tokens);
  }
}

KnownTally Restore(const Checkpoint& checkpoint) {
  const proto::Tally& stored = Access::Of(checkpoint).tally();
  return {{stored.elements(),
           stored.masked(),
           {stored.order_high(), stored.order_low()},
           {stored.content_high(), stored.content_low()},
           checkpoint.sources()},
          stored.has_order(),
          stored.has_content(),
          !stored.sources().empty()};
}

}  // namespace

absl::Status Job::AdoptRecording(const IterateOptions& options,
                                 const BoundCode& code) {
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
  // The recording's history holds, as its seed does.
  proto::History history = header.identity().pipeline().history();
  proto::Pipeline stages = now->pipeline();
  stages.clear_history();
  if (header.identity().pipeline().has_history())
    *stages.mutable_history() = history;
  ISOFEED_RETURN_IF_ERROR(
      WithFix(CheckSameStages(header.identity().pipeline(), stages), what,
              "use the pipeline that was recorded"));
  const auto grown = CompareData(header.identity(), *now, *pipeline_);
  ISOFEED_RETURN_IF_ERROR(
      WithFix(grown.status(), what, "restore the data that was recorded"));
  // Files that were added since the recording never join it.
  for (const GrownSource& source : *grown)
    AddGrowth(*pipeline_, source, kEndless, history);
  ISOFEED_RETURN_IF_ERROR(At(AdoptHistory(history, code), what));
  amendments_ = header.amendments();
  if (!std::ranges::equal(header.leaf_sources(), pipeline_->leaf_sources))
    return Damaged(
        what, ": its header does not fit its own pipeline; use another copy");
  if (pipeline_->decodes_images && header.decoders() != ImageDecoderVersions())
    LogWarning(absl::StrCat(replay_->path(), " was recorded with ",
                            header.decoders(), " but is replayed with ",
                            ImageDecoderVersions(), "; pixels may differ"));
  return AddMasks(header.masked());
}

absl::Status Job::AdoptCheckpoint(const IterateOptions& options,
                                  const BoundCode& code) {
  const proto::Checkpoint& saved = Access::Of(*options.resume);
  constexpr absl::string_view kWhat = "cannot resume from this checkpoint";
  const proto::Pipeline& before = saved.identity().pipeline();
  if (before.seed() != seed_)
    return Refused(kWhat, ": its seed is ", before.seed(),
                   " but this run's is ", seed_, "; use the same seed");
  ISOFEED_RETURN_IF_ERROR(At(AdoptChanges(saved, code), kWhat));

  origin_ = {saved.origin().epoch(), saved.origin().step()};
  if (options.first_epoch.value_or(origin_.epoch) != origin_.epoch ||
      (options.start_step != 0 && options.start_step != origin_.step))
    return Refused(kWhat, ": its job began at epoch ", origin_.epoch, ", step ",
                   origin_.step,
                   "; give that first epoch and start step, or neither");
  start_.next = {saved.next().epoch(), saved.next().step()};
  start_.steps = saved.steps();
  start_.elements = saved.elements();
  if (!options.epochs && !options.replay && start_.next.epoch > origin_.epoch)
    return Refused(kWhat, ": it was saved in epoch ", start_.next.epoch,
                   ", but this run ends with epoch ", origin_.epoch,
                   "; give the whole job's number of epochs again");
  if (saved.has_replayed() &&
      (replay_ == nullptr ||
       replay_->HashBefore(start_.next) != saved.replayed()))
    return Refused(kWhat,
                   ": it was saved in a replay; replay the same recording");
  if (saved.steps() > 0) earlier_ = Restore(*options.resume);
  for (const proto::StepRange& range : saved.skipped())
    bounds_.skipped.push_back({range.epoch(), range.begin(), range.end()});
  return AddMasks(saved.masked());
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

absl::StatusOr<proto::RecordingHeader> Job::RecordingHeader() {
  proto::RecordingHeader header;
  ISOFEED_ASSIGN_OR_RETURN(const proto::Identity* identity, Identity());
  *header.mutable_identity() = *identity;
  *header.mutable_spec() = pipeline_->spec;
  header.mutable_spec()->set_seed(seed_);
  WalkStages(*header.mutable_spec()->mutable_stages(), [](proto::Stage& stage) {
    if (stage.has_filter()) stage.mutable_filter()->clear_cache_file();
    std::error_code ignored;
    if (std::string* root = MutableRoot(stage);
        root != nullptr && !HasScheme(*root))
      *root = std::filesystem::weakly_canonical(
          std::filesystem::absolute(root->empty() ? "." : *root, ignored),
          ignored);
  });
  header.mutable_leaf_sources()->Assign(pipeline_->leaf_sources.begin(),
                                        pipeline_->leaf_sources.end());
  *header.mutable_masked() = ListMasks();
  *header.mutable_amendments() = amendments_;
  if (pipeline_->decodes_images) header.set_decoders(ImageDecoderVersions());
  return header;
}

absl::StatusOr<proto::Checkpoint> Job::CheckpointAt(
    const JobProgress& progress, const std::optional<KnownTally>& known) {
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
  saved.set_elements(progress.elements);
  if (known) Store(*known, saved.mutable_tally());
  for (const StepRange& range : bounds_.skipped) {
    proto::StepRange& stored = *saved.add_skipped();
    stored.set_epoch(range.epoch);
    stored.set_begin(range.begin);
    stored.set_end(range.end);
  }
  *saved.mutable_masked() = ListMasks();
  *saved.mutable_amendments() = amendments_;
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
