// Tells whether the data behind a snapshot is still what it was made from.

#ifndef ISOFEED_SRC_PREPARE_SNAPSHOT_INPUTS_H_
#define ISOFEED_SRC_PREPARE_SNAPSHOT_INPUTS_H_

#include <cstddef>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "isofeed/proto/snapshot.pb.h"
#include "src/load/record_source.h"

namespace isofeed::internal {

// One file of a source, or a whole source that is not in files.
struct SnapshotInput {
  // The hash of all its bytes. It reads them, unless it has been stored.
  absl::StatusOr<std::string> Content() const;

  RecordSourcePtr source;
  size_t part;
  // Its content may still be unset.
  proto::SnapshotManifest::Input note;
};

// An input that is a copy of one of those in `old`, or was only touched, takes
// over that one's stamp.
absl::StatusOr<std::vector<SnapshotInput>> ListSnapshotInputs(
    const std::vector<RecordSourcePtr>& sources,
    const proto::SnapshotManifest& old);

// Empty if `old` was made from these very inputs. Otherwise it says what
// differs.
std::string ChangeInInputs(const std::vector<SnapshotInput>& inputs,
                           const proto::SnapshotManifest& old);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_PREPARE_SNAPSHOT_INPUTS_H_
