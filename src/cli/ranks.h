#ifndef ISOFEED_SRC_CLI_RANKS_H_
#define ISOFEED_SRC_CLI_RANKS_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "isofeed/isofeed.h"

namespace isofeed::cli {

// The processes of an MPI job. Until Join is called, this process alone.
class Ranks {
 public:
  Ranks() = default;
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;

  absl::StatusOr<Replica> Join();
  // Only after success: a rank that fails just exits, and mpirun ends the rest.
  void Leave();

  bool joined() const { return joined_; }
  // Whether this process prints the result and writes the checkpoint.
  bool leads() const { return rank_ == 0; }
  void WaitForAll() const;
  // Replaces each value by the largest that any rank has.
  void KeepLargest(absl::Span<uint64_t> values) const;
  absl::Status CheckAgree(Iterator& iterator) const;
  absl::Status CheckPeersAgree(const Iterator& iterator) const;
  absl::StatusOr<Tally> Combine(const Tally& tally) const;

 private:
  bool joined_ = false;
  int rank_ = 0;
};

}  // namespace isofeed::cli

#endif  // ISOFEED_SRC_CLI_RANKS_H_
