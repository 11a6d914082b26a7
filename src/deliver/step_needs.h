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

  // Adds a step to the round, which is the steps that the next Find is for.
  void Add(std::vector<Piece> pieces);

  // Whether the round should take no more steps. A round takes a few round
  // trips whatever its size, so it should be large. But none of its steps can
  // be requested before it ends, so it should not take many more than those.
  bool IsFull() const;

  // Gives a list of ranges for each step of the round, and starts a new round.
  // A file that cannot be opened adds nothing, as loading will report it. The
  // only errors are an interrupt and lack of memory.
  absl::StatusOr<std::vector<std::vector<RemoteNeed>>> Find();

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

  struct Round {
    std::vector<std::vector<Piece>> steps;
    // An empty step counts as one piece.
    size_t pieces = 0;
    // A task for each file that is new, and then the tasks of all the pieces.
    std::vector<Task> openings;
    std::vector<Task> look_ups;
  };

  static absl::Status Run(std::vector<Task>& tasks);

  const CompiledPipeline& pipeline_;
  std::vector<Source> sources_;
  Round round_;
  // The first round is one step, so that the first batch comes soon.
  size_t least_pieces_ = 1;
  // Whether the last round found its pieces' ranges without the network.
  bool look_ups_are_quick_ = false;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_DELIVER_STEP_NEEDS_H_
