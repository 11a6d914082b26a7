#ifndef ISOFEED_PIPELINE_CHECKPOINT_H_
#define ISOFEED_PIPELINE_CHECKPOINT_H_

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "isofeed/pipeline/checksum.h"
#include "isofeed/pipeline/position.h"

namespace isofeed::proto {
class Checkpoint;
}  // namespace isofeed::proto

namespace isofeed {

namespace internal {
class Access;
}  // namespace internal

// How far a job has come, from Iterator::Save or Batch::Save. To go on from
// there, pass it as IterateOptions::resume. The checkpoint of any one replica
// restores the whole job, on any number of replicas and threads. It is
// immutable and cheap to copy.
class Checkpoint {
 public:
  static absl::StatusOr<Checkpoint> Read(const std::string& path);
  // Replaces the file atomically: after a crash or a failure, it holds its old
  // bytes or its new ones. A symbolic link is followed.
  absl::Status Write(const std::string& path) const;
  // Fails where Write would, and leaves `path` as it is. Call it when a job
  // starts, so that a bad path does not show only at the first save.
  static absl::Status CheckWritable(const std::string& path);

  // The bytes that Write would store, to keep inside a checkpoint of your own.
  std::string ToBytes() const;
  static absl::StatusOr<Checkpoint> FromBytes(const std::string& bytes);

  uint64_t seed() const;
  // The position just after the last step that was delivered.
  Position position() const;
  // Steps that the job has delivered, in all its runs.
  uint64_t steps() const;
  // For each SampleFromDatasets stage, outermost first, the lowest
  // WeightPhase::start that a resumed job may give a new phase. It is kEndless
  // if that stage's phases can no longer change.
  std::vector<uint64_t> mixture_rows() const;
  // What each source has given to the whole job, by the source's name. It is
  // empty unless the checkpoint carries the job's tally; see Iterator::Save.
  std::map<std::string, SourceTally> sources() const;
  // Tells at which points the job's sources gained files or its pack length
  // changed. It is the text of a spec's `history` field, which
  // Dataset::WithHistory takes. It is empty if neither has happened.
  std::string history() const;

 private:
  friend class internal::Access;
  explicit Checkpoint(std::shared_ptr<const proto::Checkpoint> state)
      : state_(std::move(state)) {}

  std::shared_ptr<const proto::Checkpoint> state_;
};

}  // namespace isofeed

#endif  // ISOFEED_PIPELINE_CHECKPOINT_H_
