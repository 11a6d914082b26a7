// The methods of Job for stages and data that have changed since a checkpoint.

#include <algorithm>
#include <utility>

#include "src/api/running/job.h"
#include "src/base/status.h"
#include "src/compile/history.h"
#include "src/replay/identity.h"
#include "src/replay/mixture_past.h"
#include "src/replay/next_history.h"
#include "src/replay/stage_changes.h"

namespace isofeed::internal {

namespace {

bool HasMoreRecords(const proto::Identity& saved, const proto::Identity& now) {
  return std::ranges::any_of(saved.sources(), [&](const auto& then) {
    return std::ranges::any_of(now.sources(), [&](const auto& source) {
      return source.records() > then.records() && source.name() == then.name();
    });
  });
}

// A feature of source ids numbers the sources, so an input that comes or goes
// before others changes its bytes.
bool RenumbersSourceIds(const proto::Identity& saved, proto::Identity now) {
  bool has_ids = false;
  WalkStages(
      *now.mutable_pipeline()->mutable_stages(), [&](proto::Stage& stage) {
        has_ids |= stage.pack().source_ids() || stage.tokens().source_ids();
      });
  for (int i = 0;
       has_ids && i < std::min(saved.sources_size(), now.sources_size()); ++i) {
    if (saved.sources(i).name() != now.sources(i).name()) return true;
  }
  return false;
}

}  // namespace

absl::Status Job::AdoptHistory(const proto::History& history,
                               const BoundCode& code) {
  ISOFEED_ASSIGN_OR_RETURN(pipeline_, ReplaceHistory(pipeline_, code, history));
  if (!identity_) return absl::OkStatus();
  // The history is all that has changed, so the data need not be sampled again.
  *identity_->mutable_pipeline()->mutable_history() = history;
  if (history.ByteSizeLong() == 0)
    identity_->mutable_pipeline()->clear_history();
  return absl::OkStatus();
}

absl::Status Job::AdoptChanges(const proto::Checkpoint& saved,
                               const BoundCode& code) {
  ISOFEED_ASSIGN_OR_RETURN(const proto::Identity* now, Identity());
  ISOFEED_ASSIGN_OR_RETURN(const StageChanges changes,
                           CompareStages(saved, *now, *pipeline_));
  const auto grown = CompareData(saved.identity(), *now, *pipeline_);
  if (!grown.ok())
    return {grown.status().code(),
            absl::StrCat(
                grown.status().message(), "; ",
                changes.adds_stages
                    ? "leave out any new stage that changes a length or a "
                      "verdict, or "
                    : "",
                HasMoreRecords(saved.identity(), *now)
                    ? "leave the older files as they were, and list new ones "
                      "after them"
                    : "restore the data, or start a new job")};

  // The cursors of lanes hold the length of the epoch, which changes affect.
  const bool has_lanes = now->pipeline().lanes() > 1;
  const Cursors cursors = CursorsFor(saved, *now, *pipeline_);
  // A replay has its rows already, and its recording's history.
  if (replay_ == nullptr) {
    ISOFEED_ASSIGN_OR_RETURN(
        const proto::History history,
        NextHistory({saved, pipeline_, code, has_lanes ? Cursors() : cursors,
                     *grown, changes.earlier_pack_length}));
    ISOFEED_RETURN_IF_ERROR(AdoptHistory(history, code));
    amendments_ = saved.amendments();
  }
  const uint64_t earlier_identity = IdentityHash(saved.identity());
  const bool amended = earlier_identity != IdentityHash(*now);
  if (!amended ||
      !(has_lanes || !grown->empty() || changes.earlier_pack_length))
    start_.cursors = cursors;
  if (amended && saved.steps() > 0 && replay_ == nullptr) {
    proto::Amendment& amendment = *amendments_.Add();
    *amendment.mutable_position() = saved.next();
    amendment.set_earlier_identity(earlier_identity);
    amendment.set_changes_content(changes.adds_stages ||
                                  changes.earlier_pack_length.has_value() ||
                                  RenumbersSourceIds(saved.identity(), *now));
  }
  return absl::OkStatus();
}

Position Job::content_since() const {
  Position since;
  for (const proto::Amendment& amendment : amendments_) {
    if (amendment.changes_content())
      since = {amendment.position().epoch(), amendment.position().step()};
  }
  return since;
}

}  // namespace isofeed::internal
