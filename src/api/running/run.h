#ifndef ISOFEED_SRC_API_RUNNING_RUN_H_
#define ISOFEED_SRC_API_RUNNING_RUN_H_

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "isofeed/pipeline/dataset.h"
#include "src/api/running/job.h"
#include "src/deliver/ring.h"
#include "src/replay/recording_writer.h"

namespace isofeed::internal {

// What an Iterator holds: a job, the ring that loads it, and an account of what
// has been delivered.
class Run {
 public:
  static absl::StatusOr<std::unique_ptr<Run>> Start(
      const Dataset& dataset, const IterateOptions& options,
      bool load_payloads);
  ~Run();

  // Fills in a batch for each replica of this process, or leaves the batches
  // empty at the end of the run.
  absl::Status Next(absl::Span<Batch> batches);
  // Waits up to `seconds`, and returns whether Next would now return at once.
  bool Ready(double seconds);
  // This process's share of the whole job's tally. The shares of all processes
  // add up to that tally.
  absl::StatusOr<Tally> JobTally();
  // `combined` is the sum of every process's JobTally, if the caller has it.
  absl::StatusOr<Checkpoint> Save(std::optional<Tally> combined);
  // Both stop the run. Close ends any recording as complete, and Abandon does
  // not.
  absl::Status Close();
  void Abandon();

  Job& job() { return job_; }
  Replica replica() const { return replica_; }
  Peer peer() const { return peer_; }
  Checksums checksums() const { return checksums_; }
  bool resumed() const { return resumed_; }
  Position position() const { return progress_.next; }
  const Schema& schema() const { return schema_; }
  const std::vector<std::string>& source_names() const { return source_names_; }
  // The steps that this run has delivered, without those of earlier runs.
  uint64_t steps() const { return progress_.steps - job_.start().steps; }
  std::optional<uint64_t> steps_left() const;
  Tally tally() const;
  const std::vector<Tally>& replica_tallies() const { return tallies_; }
  WaitTimes wait_times() const { return ring_->wait_times(); }
  std::vector<StageTime> stage_times() const;
  // How many cells of the delivered batches a device stage has made.
  uint64_t device_jobs() const { return device_jobs_; }
  // A flag that turns true once the run has delivered a step or reached its
  // end. It is shared because a checksum log reads it, and may outlive the run.
  std::shared_ptr<const std::atomic<bool>> under_way() const {
    return under_way_;
  }

 private:
  Run(Job job, const IterateOptions& options);
  absl::Status StartRecording(const std::string& path);
  // The tally of this process's replicas, to which replica 0 adds the job's
  // earlier runs. JobTally gives it on peer 0 alone, so that no row counts
  // twice.
  absl::StatusOr<Tally> ReplicasShare();
  absl::Status Deliver(Slot& slot);
  absl::Status CountBadRows(const Slot& slot);
  // An error if any file that the delivered batches came from has changed.
  absl::Status ConfirmAllReads() const;
  absl::Status ReachEnd();
  absl::Status EndRecording(bool complete);
  bool knows_content() const {
    return checksums_ == Checksums::kOrderAndContent &&
           job_.knows_earlier_content();
  }

  // Batches share the job, as they may outlive the run.
  std::shared_ptr<Job> shared_job_;
  Job& job_ = *shared_job_;
  Replica replica_;
  Peer peer_;
  Checksums checksums_;
  bool resumed_;
  // False if the run has one epoch only because that is the default.
  bool epochs_chosen_;
  int fork_generation_;
  Schema schema_;
  std::vector<std::string> source_names_;
  std::shared_ptr<Ring> ring_;
  std::unique_ptr<RecordingWriter> recorder_;

  // How many steps the whole run has, if that is known.
  std::optional<uint64_t> known_steps_;
  std::shared_ptr<StageTotals> stage_totals_;

  JobProgress progress_;
  // The cursors of the last step that was delivered. Save copies them into
  // `progress_`.
  std::shared_ptr<const Cursors> latest_cursors_;
  // For each replica of this process, the tally of this run.
  std::vector<Tally> tallies_;
  SourceTotals source_totals_;
  uint64_t bad_rows_ = 0;
  uint64_t device_jobs_ = 0;
  bool ended_ = false;
  absl::Status error_;
  std::shared_ptr<std::atomic<bool>> under_way_ =
      std::make_shared<std::atomic<bool>>(false);
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_API_RUNNING_RUN_H_
