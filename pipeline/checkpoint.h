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

// What a trainer has consumed, from Iterator::Save. Any one replica's restores
// the whole job, on any replica and thread count: pass it as
// IterateOptions::resume. It is immutable and cheap to copy.
class Checkpoint {
 public:
  static absl::StatusOr<Checkpoint> Read(const std::string& path);
  // After a crash or a failure, the file holds its old bytes or its new ones.
  // A symbolic link is followed.
  absl::Status Write(const std::string& path) const;
  // Fails where Write would, and leaves `path` as it is. Call it when a job
  // starts, so that a bad path does not show only at the first save.
  static absl::Status CheckWritable(const std::string& path);

  // The file's bytes, to keep inside a checkpoint of your own.
  std::string ToBytes() const;
  static absl::StatusOr<Checkpoint> FromBytes(const std::string& bytes);

  uint64_t seed() const;
  // Just past the last step that was delivered.
  Position position() const;
  // Steps that the job has delivered, in all its runs.
  uint64_t steps() const;
  // For each mixture, outermost first, the earliest row at which a resumed job
  // may start a new phase of weights, or kEndless if it may not.
  std::vector<uint64_t> mixture_rows() const;
  // What each source has given to the whole job. Empty if the checkpoint was
  // saved without the tally of all the replicas.
  std::map<std::string, SourceTally> sources() const;
  // When the job's sources grew and its pack length changed, as the text of a
  // spec's `history`. Empty if they never did.
  std::string history() const;

 private:
  friend class internal::Access;
  explicit Checkpoint(std::shared_ptr<const proto::Checkpoint> state)
      : state_(std::move(state)) {}

  std::shared_ptr<const proto::Checkpoint> state_;
};

}  // namespace isofeed

#endif  // ISOFEED_PIPELINE_CHECKPOINT_H_
