#ifndef ISOFEED_SRC_CLI_STOP_SIGNALS_H_
#define ISOFEED_SRC_CLI_STOP_SIGNALS_H_

#include <chrono>
#include <cstdint>

#include "isofeed/isofeed.h"
#include "src/cli/ranks.h"

namespace isofeed::cli {

// Turns SIGTERM and SIGINT into a request to stop between two steps, so that a
// run can save first. A second SIGINT, a second or more later, kills at once.
class StopSignals {
 public:
  explicit StopSignals(const Ranks& ranks);

  // Call it before each step. It waits until the step is ready or a stop is
  // due. All the ranks of an MPI job return true before the same step.
  bool ShouldStop(Iterator& iterator);

  // Dies of the signal, so that the parent sees what it would without this
  // class.
  [[noreturn]] static void EndProcess();

 private:
  bool RanksVoteToStop(uint64_t step);

  const Ranks& ranks_;
  // The ranks vote at steps that they all know, about ten times a second.
  uint64_t next_vote_ = 1;
  uint64_t steps_between_votes_ = 1;
  std::chrono::steady_clock::time_point last_vote_ =
      std::chrono::steady_clock::now();
};

}  // namespace isofeed::cli

#endif  // ISOFEED_SRC_CLI_STOP_SIGNALS_H_
