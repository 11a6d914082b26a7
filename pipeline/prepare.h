#ifndef ISOFEED_PIPELINE_PREPARE_H_
#define ISOFEED_PIPELINE_PREPARE_H_

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "isofeed/pipeline/dataset.h"

namespace isofeed {

// How far the current pass over the data has come.
struct PrepareProgress {
  // Such as "indexing" or "making the snapshot".
  std::string activity = {};
  // What `done` and `total` count: "bytes" or "records".
  std::string unit = {};
  uint64_t done = 0;
  uint64_t total = 0;
};

struct PrepareOptions {
  // This process is number `task`, counted from 0, of `tasks` that prepare the
  // same pipeline. They need nothing in common but the folders that they write
  // to. Each does its own share of the work first, and then whatever the others
  // have left.
  int task = 0;
  int tasks = 1;
  // Makes only this task's share of a snapshot, for tasks that do not run at
  // the same time, as in a job array. The task that ends last finishes the
  // snapshot.
  bool own_share_only = false;
  // The most threads that work at once. 0 means every core that the process may
  // use.
  int threads = 0;
  // As in IterateOptions. Prepare does not fail if these records cannot be
  // read.
  std::vector<RecordId> masked_records = {};
  // Called about ten times a second on the thread that called Prepare, in place
  // of drawing a progress line on the terminal. Return false to stop with a
  // Cancelled error. Work that is finished stays stored.
  std::function<bool(const PrepareProgress&)> on_progress = {};
};

// Sets `task` and `tasks` from the environment variables of a Slurm array and
// of the launchers that DiscoverLaunch knows. It also sets `own_share_only`, to
// whether the process is in a Slurm array.
absl::Status TakeTaskFromLauncher(PrepareOptions& options);

struct PrepareResult {
  // False if `own_share_only` has left work to other tasks.
  bool complete = true;
};

// Does ahead of a job the work that its first Iterate would do, and stores the
// results: snapshots, indexes of files, the lengths of records, which records
// pass each filter, and the files' fingerprints. It also checks the results
// that are stored already, and makes damaged ones again. docs/prepare.md has
// the details.
absl::StatusOr<PrepareResult> Prepare(const Dataset& dataset,
                                      const PrepareOptions& options = {});

}  // namespace isofeed

#endif  // ISOFEED_PIPELINE_PREPARE_H_
