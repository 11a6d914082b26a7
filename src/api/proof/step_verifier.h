#ifndef ISOFEED_SRC_API_PROOF_STEP_VERIFIER_H_
#define ISOFEED_SRC_API_PROOF_STEP_VERIFIER_H_

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "isofeed/pipeline/verify.h"
#include "src/api/running/run.h"
#include "src/replay/log_reader.h"
#include "src/replay/row_hashes.h"

namespace isofeed::internal {

using LoggedSteps = absl::Span<const LoggedStep>;

// Says where a fault is, in its fields and in its description.
Fault PlaceFault(Fault fault, Position position, int replica, Peer peer = {});

// Compares each step's log lines with the batch that the step must have been.
class StepVerifier {
 public:
  using Cause = Fault::Cause;

  // `first` is the earliest line of the logs. `earlier_hashes` are those that
  // sources had before they grew.
  StepVerifier(const LogReader& logs, const LoggedStep& first, Run& run,
               const proto::Identity& identity,
               const std::set<uint64_t>& earlier_hashes, Fingerprint print,
               bool all_replicas);

  std::optional<Fault> Check(const Batch& batch, LoggedSteps lines,
                             Tally& tally);

  // Data that differs although no checksum did, as order checksums cannot.
  const std::optional<Fault>& changed_data() const { return changed_data_; }

 private:
  Fault ChangedData(const LoggedStep& line) const;
  // A fault of the process that logged `line`.
  Fault Blame(Fault fault, const LoggedStep& line) const;
  // How `line` differs from that of another peer of its replica. Empty if it
  // does not.
  std::string CompareWithPeers(const LoggedStep& line, LoggedSteps lines) const;
  std::optional<Fault> CheckAbsence(Position position, JobPlace place) const;
  std::optional<Fault> CheckCoverage(Position position, LoggedSteps lines);
  std::optional<Fault> CheckOrder(const LoggedStep& line,
                                  const RowHashes& order, RowRange rows) const;
  std::optional<Fault> CheckContent(const LoggedStep& line, const Batch& batch,
                                    const std::vector<RowHashes>& features,
                                    RowRange rows, Tally& sum) const;

  const LogReader& logs_;
  Run& run_;
  Fingerprint print_;
  bool all_replicas_;
  std::vector<uint64_t> source_ids_;
  // For each run, a source whose data differs from that at hand.
  std::vector<std::string> changed_sources_;
  // That of the latest step that has lines.
  JobLayout layout_;
  // Whether every line so far has had its bytes checked.
  bool all_content_ = true;
  std::vector<RecordRef> records_;
  std::optional<Fault> changed_data_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_API_PROOF_STEP_VERIFIER_H_
