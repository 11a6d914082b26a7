#ifndef ISOFEED_PIPELINE_VERIFY_H_
#define ISOFEED_PIPELINE_VERIFY_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "isofeed/pipeline/batch.h"
#include "isofeed/pipeline/dataset.h"
#include "isofeed/pipeline/iterator.h"
#include "isofeed/pipeline/position.h"

namespace isofeed {

// Returns the row count and the order checksum that an iterator with these
// options must deliver to its replicas. It loads no rows.
absl::StatusOr<Tally> ExpectedTally(const Dataset& dataset,
                                    const IterateOptions& options);

// A text file of the checksums of the batches that a trainer has used, for
// Verify. Give each process its own. Use it from one thread at a time.
class ChecksumLog {
 public:
  // Starts a log of `iterator`'s batches. It replaces the file, or adds to it
  // if the iterator was resumed. An older log stays as it is until the first
  // Add. In the path, "{replica}" stands for the replica's number, and "{peer}"
  // for the peer's.
  static absl::StatusOr<ChecksumLog> Open(const std::string& path,
                                          Iterator& iterator);

  ChecksumLog(ChecksumLog&&) noexcept;
  ChecksumLog& operator=(ChecksumLog&&) noexcept;
  ~ChecksumLog();

  // Logs the checksums of what was delivered, whatever has been written into
  // the batch since.
  absl::Status Add(const Batch& batch);
  // Logs `used` in place of batch.records(). If your trainer moves rows about
  // and carries their records along, Verify then checks that handling too.
  absl::Status Add(const Batch& batch, absl::Span<const RecordRef> used);

 private:
  struct State;
  explicit ChecksumLog(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

struct VerifyOptions {
  // Replaces the dataset's seed.
  std::optional<uint64_t> seed = {};
  // Checks against this order in place of the dataset's.
  std::optional<Recording> replay = {};
  // Whether to load the rows and check their bytes, for the steps that were
  // logged with a content checksum.
  bool content = true;
  // False if the logs are those of only some replicas, or some peers.
  bool all_replicas = true;
  // How many epochs or steps the logs must cover, counted from their first
  // epoch and step. If both are given, the one that ends sooner applies. If
  // neither is, the logs may stop anywhere.
  std::optional<uint64_t> epochs = {};
  std::optional<uint64_t> steps = {};
};

// Something that is wrong in a job's logs.
struct Fault {
  enum class Cause {
    kUnknown,
    kOtherSeed,
    kOtherPipeline,
    kChangedData,  // Or a map that gave other bytes.
    kDoubledReplica,
    kMissingReplica,
    kSkippedStep,
    kRepeatedStep,
    kSwappedRows,
    kDroppedRow,
    kRepeatedRow,
    kStoppedEarly,
    kPeersDiffer,  // Two processes of one replica got other rows or bytes.
  };

  Cause cause = Cause::kUnknown;
  Position position = {};
  int replica = 0;
  // The rows at fault, numbered in the global batch. It is empty if they cannot
  // be told.
  std::vector<uint64_t> rows = {};
  // One line that describes the fault, for people to read.
  std::string description = {};
  // The peer at fault, if several processes feed the replica.
  int peer = 0;
};

struct Verdict {
  // The number of steps whose checksums were right, and their tally over all
  // the replicas. The tally's content checksum is zero unless the bytes of all
  // those steps were checked.
  uint64_t steps = 0;
  Tally tally = {};
  // The position just after the last step that was right.
  Position end = {};
  // The earliest fault, or nullopt if there is none.
  std::optional<Fault> fault = {};
};

// Checks the ChecksumLog files of one job against what `dataset` must deliver.
// The job may have been resumed on other replica counts. A mismatch is returned
// as Verdict::fault, and an error means that the check could not be made. It
// opens one log at a time, and its memory does not grow with their length.
absl::StatusOr<Verdict> Verify(const Dataset& dataset,
                               const std::vector<std::string>& log_paths,
                               const VerifyOptions& options = {});

}  // namespace isofeed

#endif  // ISOFEED_PIPELINE_VERIFY_H_
