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
  Position next;
  uint64_t steps = 0;
  // Over all replicas.
  uint64_t elements = 0;
  Cursors cursors;
};

// A job's tally, and whether each of its checksums covers every step.
struct KnownTally {
  Tally tally = {};
  bool has_order = true;
  bool has_content = true;
  bool has_sources = true;
};

// Which steps an iterator's options ask for, with its checkpoint and recording
// checked and folded in. It knows nothing of threads or devices.
class Job {
 public:
  static absl::StatusOr<Job> Create(const Dataset& dataset,
                                    const IterateOptions& options);
  // For callers that plan every step, and so need an end.
  static absl::StatusOr<Job> CreateFinite(const Dataset& dataset,
                                          const IterateOptions& options);

  const std::shared_ptr<const CompiledPipeline>& pipeline() const {
    return pipeline_;
  }
  uint64_t seed() const { return seed_; }
  const MaskedRecords& masked() const { return masked_; }
  const RecordingFile* replay() const { return replay_.get(); }
  // Where this run begins, which for a resumed job is not its origin.
  const JobProgress& start() const { return start_; }
  const RunBounds& bounds() const { return bounds_; }
  bool endless() const;

  // The steps of this run.
  std::unique_ptr<Steps> MakeSteps(Replica replica) const {
    return MakeSteps(bounds_, replica);
  }
  std::unique_ptr<Steps> MakeSteps(const RunBounds& bounds,
                                   Replica replica) const;

  // Of the steps before this run, over all replicas. It covers the order, which
  // is planned again, with the sources' counts, if the checkpoint lacks it.
  absl::StatusOr<Tally> EarlierTally();
  bool knows_earlier_order() const { return earlier_.has_order; }
  bool knows_earlier_content() const { return earlier_.has_content; }
  // Whether EarlierTally has the sources' counts.
  bool gets_earlier_sources() const {
    return earlier_.has_sources || !earlier_.has_order;
  }
  // The count, the order checksum and the sources' counts of some steps.
  absl::StatusOr<Tally> PlanTally(Steps& steps) const;

  // The step from which on the job has had today's stages and pack length.
  Position content_since() const;

  // These read samples of the data, on the first call. Any thread may call
  // them.
  absl::StatusOr<const proto::Identity*> Identity();
  absl::StatusOr<Fingerprint> ComputeFingerprint();
  absl::StatusOr<proto::RecordingHeader> RecordingHeader();
  absl::StatusOr<proto::Checkpoint> CheckpointAt(
      const JobProgress& progress, const std::optional<KnownTally>& known);

  // An error if any file that this process has read has changed since.
  absl::Status ConfirmAllReads() const;

  absl::StatusOr<uint32_t> FindSource(const RecordId& record) const;

 private:
  using MaskList = google::protobuf::RepeatedPtrField<proto::MaskedRecords>;

  Job() = default;
  absl::Status AdoptRecording(const IterateOptions& options,
                              const BoundCode& code);
  absl::Status AdoptCheckpoint(const IterateOptions& options,
                               const BoundCode& code);
  // Takes in what has changed since the checkpoint, and its cursors, or fails
  // if the past would change.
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
  Position origin_;
  JobProgress start_;
  RunBounds bounds_;
  MaskedRecords masked_;
  KnownTally earlier_;
  google::protobuf::RepeatedPtrField<proto::Amendment> amendments_;
  int fork_generation_ = ForkGeneration();
  // Guards the first working out of `identity_`.
  std::unique_ptr<std::mutex> identity_mutex_ = std::make_unique<std::mutex>();
  std::optional<proto::Identity> identity_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_API_RUNNING_JOB_H_
