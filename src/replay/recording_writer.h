#ifndef ISOFEED_SRC_REPLAY_RECORDING_WRITER_H_
#define ISOFEED_SRC_REPLAY_RECORDING_WRITER_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "isofeed/proto/recording.pb.h"
#include "src/replay/chunk.h"
#include "src/replay/frame.h"
#include "src/replay/growing_file.h"
#include "src/replay/lineage.h"
#include "src/replay/recording_file.h"

namespace isofeed::internal {

// Writes a recording, one whole frame at a time. An older recording is replaced
// only by Sync or Close. After a failure later than that, the file stays
// readable and is not complete.
class RecordingWriter {
 public:
  // With `earlier_steps` of 0, replaces any recording at `path`. Otherwise one
  // that is there must be of the same job, and is cut back to that many steps,
  // which end at `next`, when the first new step is added.
  static absl::StatusOr<std::unique_ptr<RecordingWriter>> Open(
      const std::string& path, proto::RecordingHeader header,
      uint64_t earlier_steps = 0, Position next = {});

  // How many steps the job took before the next one to be added.
  void set_number(uint64_t number) { number_ = number; }

  absl::Status Add(const StepPlan& plan);
  // Returns once every step so far is on the disk.
  absl::Status Sync();
  // Marks the recording as complete.
  absl::Status Close();
  // Ends a run that failed. Its steps are kept as an incomplete recording,
  // unless they would replace an older one.
  absl::Status Abandon();

  // Whether the path still holds all of an older recording.
  bool holds_older() const { return file_.displaces() || cut_.has_value(); }

 private:
  // How a resumed run shortens the file: to `size`, and then it writes the
  // steps again that were in the chunk of the checkpoint.
  struct Cut {
    uint64_t size = 0;
    std::vector<StepPlan> rewritten;
  };

  RecordingWriter() = default;
  absl::Status Restart(const proto::RecordingHeader& header);
  absl::Status PlanCut(const proto::RecordingHeader& header, Position next);
  // For a job that has changed: starts a new file with the steps so far.
  absl::Status CopyUnderHeader(const RecordingFile& older,
                               const Lineage& lineage,
                               const proto::RecordingHeader& header);
  absl::Status CutIfPlanned();
  absl::Status FinishChunk();
  // Writes `buffer_`, which holds room for the frame and then its payload.
  absl::Status WriteFrame(Frame frame);

  std::string path_;
  GrowingFile file_;
  std::optional<Cut> cut_;
  bool has_steps_ = false;
  uint64_t size_ = 0;
  uint64_t number_ = 0;
  Frame open_chunk_;
  ChunkBuilder builder_;
  std::string buffer_;
  absl::Status status_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_REPLAY_RECORDING_WRITER_H_
