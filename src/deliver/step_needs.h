#ifndef ISOFEED_SRC_DELIVER_STEP_NEEDS_H_
#define ISOFEED_SRC_DELIVER_STEP_NEEDS_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "src/compile/compiled_pipeline.h"
#include "src/store/fetch/remote_file.h"

namespace isofeed::internal {

// Whether the pipeline has any data or indexes on a remote file system.
bool HasRemoteSource(const CompiledPipeline& pipeline);

// Turns the pieces of steps into the remote ranges that loading them will read.
// On the way it opens their files and reads their indexes, many at once. Not
// thread-safe.
class StepNeeds {
 public:
  // `features` says, for each source, which features loading takes from it.
  StepNeeds(const CompiledPipeline& pipeline, std::vector<FeatureSet> features);

  // Takes the pieces of some steps, and gives a list of ranges for each step. A
  // file that cannot be opened adds nothing, as loading will report it. The
  // only errors are an interrupt and lack of memory.
  absl::StatusOr<std::vector<std::vector<RemoteNeed>>> Find(
      std::vector<std::vector<Piece>> steps);

 private:
  struct Source {
    // Null if nothing is read from files.
    const StoredRecords* stored = nullptr;
    FeatureSet features;
    // The record after each part's last, and whether each part has been opened.
    std::vector<uint64_t> part_ends;
    std::vector<bool> opened;
  };
  // Pieces of one step that lie in one source.
  struct Task {
    size_t step;
    const Source* source;
    absl::Span<const Piece> pieces;
    std::vector<RemoteNeed> needs = {};
  };

  static absl::Status Run(std::vector<Task>& tasks);

  const CompiledPipeline& pipeline_;
  std::vector<Source> sources_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_DELIVER_STEP_NEEDS_H_
