#ifndef ISOFEED_SRC_API_RUNNING_JOB_H_
#define ISOFEED_SRC_API_RUNNING_JOB_H_

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "isofeed/pipeline/dataset.h"
#include "isofeed/proto/recording.pb.h"
#include "src/base/fork.h"
#include "src/compile/bindings.h"
#include "src/compile/compiled_pipeline.h"
#include "src/deliver/chunk_loader.h"
#include "src/order/steps.h"

namespace isofeed::internal {

class RecordingFile;

// How far a job has come.
struct JobProgress {
  // The position just past the last step that was delivered.
  Position next;
  uint64_t steps = 0;
  // The number of rows that all replicas together have been given.
  uint64_t elements = 0;
  Cursors cursors;
};

// A job's tally, and whether its order checksum, its content checksum and its
// counts by source each cover every step.
struct KnownTally {
  Tally tally = {};
  bool has_order = true;
  bool has_content = true;
  bool has_sources = true;
};

// The steps that an iterator's options ask for, once any checkpoint and
// recording have been checked against the pipeline and taken into account. A
// job may span several runs, each of which resumes from the last one's
// checkpoint. This class knows nothing of threads or devices.
class Job {
 public:
  static absl::StatusOr<Job> Create(const Dataset& dataset,
                                    const IterateOptions& options);
  // Like Create, but fails if the run would never end. It is for callers that
  // plan every step.
  static absl::StatusOr<Job> CreateFinite(const Dataset& dataset,
                                          const IterateOptions& options);

  const std::shared_ptr<const CompiledPipeline>& pipeline() const {
    return pipeline_;
  }
  uint64_t seed() const { return seed_; }
  const MaskedRecords& masked() const { return masked_; }
  // The recording that is being replayed, or null.
  const RecordingFile* replay() const { return replay_.get(); }
  // How far the job had come when this run began. Only a resumed job has taken
  // steps by then.
  const JobProgress& start() const { return start_; }
  const RunBounds& bounds() const { return bounds_; }
  bool endless() const;

  // The steps of this run.
  std::unique_ptr<Steps> MakeSteps(Replica replica) const {
    return MakeSteps(bounds_, replica);
  }
  std::unique_ptr<Steps> MakeSteps(const RunBounds& bounds,
                                   Replica replica) const;

  // The tally of the steps before this run, over all replicas. If the
  // checkpoint has no order checksum, this plans those steps again to get that
  // checksum and the counts by source.
  absl::StatusOr<Tally> EarlierTally();
  bool knows_earlier_order() const { return earlier_.has_order; }
  bool knows_earlier_content() const { return earlier_.has_content; }
  // Whether the result of EarlierTally includes the counts by source.
  bool gets_earlier_sources() const {
    return earlier_.has_sources || !earlier_.has_order;
  }
  // Plans all of `steps` without loading them, and gives their number of rows,
  // their order checksum and their counts by source.
  absl::StatusOr<Tally> PlanTally(Steps& steps) const;

  // The step at which a resumed run last changed what rows hold, as by adding a
  // stage or changing the pack length. It is epoch 0, step 0 if none has.
  Position content_since() const;

  // The first call of any of these four methods reads samples of the data, to
  // identify it. Any thread may call them.
  absl::StatusOr<const proto::Identity*> Identity();
  absl::StatusOr<Fingerprint> ComputeFingerprint();
  absl::StatusOr<proto::RecordingHeader> RecordingHeader();
  absl::StatusOr<proto::Checkpoint> CheckpointAt(
      const JobProgress& progress, const std::optional<KnownTally>& known);

  // An error if any file that this process has read has changed since.
  absl::Status ConfirmAllReads() const;

  // The index of the record's source in CompiledPipeline::sources. Fails if
  // there is no such source or record.
  absl::StatusOr<uint32_t> FindSource(const RecordId& record) const;

 private:
  using MaskList = google::protobuf::RepeatedPtrField<proto::MaskedRecords>;

  Job() = default;
  absl::Status AdoptRecording(const IterateOptions& options,
                              const BoundCode& code);
  absl::Status AdoptCheckpoint(const IterateOptions& options,
                               const BoundCode& code);
  // Accepts the changes to the stages and the data since the checkpoint, or
  // fails if they would alter steps that were delivered. It keeps the
  // checkpoint's cursors if they are still valid.
  absl::Status AdoptChanges(const proto::Checkpoint& saved,
                            const BoundCode& code);
  absl::Status AdoptHistory(const proto::History& history,
                            const BoundCode& code);
  absl::Status AddSkipsAndMasks(const IterateOptions& options);
  absl::Status AddMasks(const MaskList& lists);
  MaskList ListMasks() const;

  std::shared_ptr<const CompiledPipeline> pipeline_;
  std::shared_ptr<const RecordingFile> replay_;
  uint64_t seed_ = 0;
  // The step at which the job's first run began.
  Position origin_;
  JobProgress start_;
  RunBounds bounds_;
  MaskedRecords masked_;
  KnownTally earlier_;
  // The points at which the job was resumed with other stages or data.
  google::protobuf::RepeatedPtrField<proto::Amendment> amendments_;
  int fork_generation_ = ForkGeneration();
  // Guards `identity_` while Identity works it out. Create may amend it without
  // the lock, before the job is shared. After that it never changes, and
  // callers read it without the lock.
  std::unique_ptr<std::mutex> identity_mutex_ = std::make_unique<std::mutex>();
  std::optional<proto::Identity> identity_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_API_RUNNING_JOB_H_
