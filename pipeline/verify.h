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

// What an iterator with these options must deliver to its replicas: the count
// and the order checksum. It reads no payloads.
absl::StatusOr<Tally> ExpectedTally(const Dataset& dataset,
                                    const IterateOptions& options);

// A text file of the checksums of the batches that a trainer has used, for
// Verify. Give each process its own. Use it from one thread at a time.
class ChecksumLog {
 public:
  // Replaces the file, or adds to it if the iterator was resumed. An older log
  // stays as it is until the first Add. In the path, "{replica}" stands for the
  // replica's number, and "{peer}" for the peer's.
  static absl::StatusOr<ChecksumLog> Open(const std::string& path,
                                          Iterator& iterator);

  ChecksumLog(ChecksumLog&&) noexcept;
  ChecksumLog& operator=(ChecksumLog&&) noexcept;
  ~ChecksumLog();

  // Logs the checksums of what was delivered, whatever has been written into
  // the batch since.
  absl::Status Add(const Batch& batch);
  // Logs `used` in place of batch.records(). A trainer that carries the records
  // along with the rows can so check its own handling of them too.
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
  // Reads the payloads of the steps that have a content checksum.
  bool content = true;
  // False if the logs are those of only some replicas, or some peers.
  bool all_replicas = true;
  // How far the logs must go, counted from their first epoch and step. With
  // both, the nearer end serves. With neither, they may stop anywhere.
  std::optional<uint64_t> epochs = {};
  std::optional<uint64_t> steps = {};
};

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
  // Of the global batch, where they can be told.
  std::vector<uint64_t> rows = {};
  // One line that says all of the above.
  std::string description = {};
  // Which of the replica's processes, if it has several.
  int peer = 0;
};

struct Verdict {
  // Steps whose checksums were right, and their tally over the replicas. Its
  // content checksum is zero unless the bytes of all were checked.
  uint64_t steps = 0;
  Tally tally = {};
  // Just past the last of them.
  Position end = {};
  // The earliest, if there is any.
  std::optional<Fault> fault = {};
};

// Checks the logs of one job, which may have been resumed on other replica
// counts. An error means that the check could not be made. Its memory does not
// grow with the length of the logs, and it opens one of them at a time.
absl::StatusOr<Verdict> Verify(const Dataset& dataset,
                               const std::vector<std::string>& log_paths,
                               const VerifyOptions& options = {});

}  // namespace isofeed

#endif  // ISOFEED_PIPELINE_VERIFY_H_
