#ifndef ISOFEED_SRC_PREPARE_SNAPSHOT_BUILD_H_
#define ISOFEED_SRC_PREPARE_SNAPSHOT_BUILD_H_

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "src/load/record_source.h"
#include "src/prepare/snapshot_part.h"
#include "src/store/preparation.h"

namespace isofeed::internal {

// What a snapshot's folder should hold.
struct WantedSnapshot {
  std::string folder;
  // Of the stages before it, and their text.
  Stamp recipe;
  std::vector<std::string> stages;
  std::vector<RecordSourcePtr> sources;
  // Compiles those stages. It is called only if there is a part to make.
  std::function<absl::StatusOr<RowsToStore>()> rows;
};

enum class SnapshotState {
  kWasReady,
  kMade,
  // This task's share is done, and it leaves the rest to the others.
  kWaitsForOtherTasks,
};

// Makes whichever parts are missing, damaged or out of date, and then the
// manifest. Any number of processes may do so at once.
absl::StatusOr<SnapshotState> BringUpToDate(const WantedSnapshot& wanted,
                                            const Preparation& preparation);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_PREPARE_SNAPSHOT_BUILD_H_
