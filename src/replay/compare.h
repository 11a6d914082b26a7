#ifndef ISOFEED_SRC_REPLAY_COMPARE_H_
#define ISOFEED_SRC_REPLAY_COMPARE_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "isofeed/pipeline/recording.h"
#include "src/replay/recording_file.h"

namespace isofeed::internal {

// Operations that walk several recordings side by side.

absl::StatusOr<std::optional<Difference>> DiffRecordings(
    const RecordingFile& a, const RecordingFile& b);

absl::Status MergeRecordings(const std::vector<const RecordingFile*>& parts,
                             const std::string& path);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_REPLAY_COMPARE_H_
