#ifndef ISOFEED_SRC_FORMATS_SNAPSHOT_SNAPSHOT_READER_H_
#define ISOFEED_SRC_FORMATS_SNAPSHOT_SNAPSHOT_READER_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "src/formats/format.h"

namespace isofeed::internal {

Format SnapshotFormat();

// The snapshots that the patterns name, or none if the first pattern names
// something else and none is `required`.
absl::StatusOr<std::vector<FoundPath>> FindSnapshots(
    const std::vector<std::string>& patterns, const std::string& root,
    bool required);

absl::StatusOr<SourceFiles> OpenSnapshots(
    const std::vector<FoundPath>& snapshots, OpenContext& context);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_SNAPSHOT_SNAPSHOT_READER_H_
