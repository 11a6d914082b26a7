#ifndef ISOFEED_PIPELINE_PREPARE_H_
#define ISOFEED_PIPELINE_PREPARE_H_

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "isofeed/pipeline/dataset.h"

namespace isofeed {

// How far the pass that is under way has come.
struct PrepareProgress {
  // Such as "indexing" or "making the snapshot".
  std::string activity = {};
  // "bytes" or "records".
  std::string unit = {};
  uint64_t done = 0;
  uint64_t total = 0;
};

struct PrepareOptions {
  // This process is number `task` of `tasks` that prepare the same pipeline.
  // They need nothing in common but the folders that they write to. Each does
  // its own share first, and then whatever is left of the others'.
  int task = 0;
  int tasks = 1;
  // For tasks that do not run at the same time, as in a job array: leaves the
  // other shares of a snapshot alone. The task that ends last finishes it.
  bool own_share_only = false;
  // 0 means every core that the process may use.
  int threads = 0;
  // As in IterateOptions. A pass gets past these records even if they cannot be
  // read.
  std::vector<RecordId> masked_records = {};
  // Called on the calling thread about ten times a second, in place of the line
  // on a terminal. Return false to stop with a Cancelled error. What is
  // finished stays.
  std::function<bool(const PrepareProgress&)> on_progress = {};
};

// Sets `task` and `tasks` from the variables of a Slurm array, and of a
// launcher as DiscoverLaunch does. In an array, it sets `own_share_only` too.
absl::Status TakeTaskFromLauncher(PrepareOptions& options);

struct PrepareResult {
  // False if `own_share_only` has left work to other tasks.
  bool complete = true;
};

// Does ahead of a job what its first Iterate would: makes snapshots, indexes,
// lengths, verdicts and fingerprints, and stores them. It also checks those
// that are there, and makes damaged ones again. docs/prepare.md has the
// details.
absl::StatusOr<PrepareResult> Prepare(const Dataset& dataset,
                                      const PrepareOptions& options = {});

}  // namespace isofeed

#endif  // ISOFEED_PIPELINE_PREPARE_H_
