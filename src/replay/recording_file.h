#ifndef ISOFEED_SRC_REPLAY_RECORDING_FILE_H_
#define ISOFEED_SRC_REPLAY_RECORDING_FILE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "isofeed/proto/recording.pb.h"
#include "src/base/whole_file.h"
#include "src/replay/chunk.h"
#include "src/replay/frame.h"

namespace isofeed::internal {

// A recording, open for reading. Opening reads only the frames; a payload is
// checked when it is read. Thread-safe.
class RecordingFile {
 public:
  struct Entry {
    Frame frame;
    uint64_t offset = 0;

    uint64_t end() const {
      return offset + sizeof(Frame) + frame.payload_bytes;
    }
  };

  static absl::StatusOr<std::shared_ptr<const RecordingFile>> Open(
      const std::string& path);

  const std::string& path() const { return path_; }
  const proto::RecordingHeader& header() const { return header_; }
  uint64_t header_end() const { return header_end_; }
  const std::vector<Entry>& chunks() const { return chunks_; }
  uint64_t steps() const { return steps_; }
  bool complete() const { return complete_; }

  // Of the chunks that start before `end`.
  uint64_t HashBefore(Position end) const;

  // What reading past the last step of an incomplete recording gives.
  absl::Status IncompleteError() const;

  absl::Status ReadChunk(size_t index, ChunkReader& reader) const;
  // Fails unless a plan that was read fits the recording's own sources.
  absl::Status CheckPlan(const StepPlan& plan) const;

 private:
  RecordingFile() = default;
  absl::Status ReadFrames();
  absl::Status ReadAt(uint64_t offset, void* into, size_t size) const;
  absl::StatusOr<std::string> ReadPayload(const Entry& entry) const;

  std::string path_;
  OwnedDescriptor descriptor_;
  proto::RecordingHeader header_;
  uint64_t header_end_ = 0;
  std::vector<uint64_t> leaf_sizes_;
  std::vector<Entry> chunks_;
  uint64_t steps_ = 0;
  bool complete_ = false;
};

// Walks a recording's steps, with the rows that it has stored of each.
class RecordingCursor {
 public:
  explicit RecordingCursor(const RecordingFile& file, size_t first_chunk = 0)
      : file_(file), chunk_(first_chunk) {}

  // Moves to the first step, and then to each next one.
  absl::Status Advance();
  bool ended() const { return chunk_ >= file_.chunks().size(); }

  const RecordingFile& file() const { return file_; }
  const StepPlan& plan() const { return plan_; }
  Position position() const { return {plan_.epoch, plan_.step}; }
  uint64_t number() const {
    return file_.chunks()[chunk_].frame.number + next_ - 1;
  }
  RowRange rows() const {
    return {plan_.first_row, plan_.first_row + plan_.rows.size()};
  }

 private:
  const RecordingFile& file_;
  size_t chunk_;
  size_t next_ = 0;
  ChunkReader reader_;
  StepPlan plan_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_REPLAY_RECORDING_FILE_H_
