#include "src/replay/lineage.h"

#include <algorithm>

#include "google/protobuf/util/message_differencer.h"
#include "src/base/status.h"
#include "src/replay/identity.h"

namespace isofeed::internal {

namespace {

template <typename List>
bool SameEntries(const List& a, const List& b) {
  return std::ranges::equal(a, b, [](const auto& x, const auto& y) {
    return google::protobuf::util::MessageDifferencer::Equals(x, y);
  });
}

absl::Status CheckSameIdentity(const proto::Identity& a,
                               const proto::Identity& b) {
  if (a.pipeline().seed() != b.pipeline().seed())
    return Refused("the seeds are ", a.pipeline().seed(), " and ",
                   b.pipeline().seed());
  ISOFEED_RETURN_IF_ERROR(CheckSameStages(a.pipeline(), b.pipeline()));
  return SameEntries(a.sources(), b.sources()) ? absl::OkStatus()
                                               : Refused("the data differs");
}

}  // namespace

void Lineage::Renumber(absl::Span<Piece> pieces) const {
  if (!end) return;
  for (Piece& piece : pieces) piece.leaf = leaves[piece.leaf];
}

absl::StatusOr<Lineage> TraceLineage(const proto::RecordingHeader& earlier,
                                     const proto::RecordingHeader& later) {
  Lineage lineage;
  if (const absl::Status same =
          CheckSameIdentity(earlier.identity(), later.identity());
      !same.ok()) {
    const auto& all = later.amendments();
    const auto found = std::find_if(
        all.rbegin(), all.rend(),
        [hash = IdentityHash(earlier.identity())](const auto& entry) {
          return entry.earlier_identity() == hash;
        });
    if (found == all.rend()) return same;
    if (std::any_of(all.rbegin(), found + 1,
                    [](const auto& entry) { return entry.changes_content(); }))
      return Refused(
          "the job's stages have since changed, and would replay its steps "
          "with "
          "other bytes");
    lineage = {Position{found->position().epoch(), found->position().step()},
               MatchLeaves(earlier.identity(), earlier.leaf_sources(),
                           later.identity(), later.leaf_sources())};
  }
  if (!SameEntries(earlier.masked(), later.masked()))
    return Refused("other records are masked");
  return lineage;
}

}  // namespace isofeed::internal
