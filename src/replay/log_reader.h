#ifndef ISOFEED_SRC_REPLAY_LOG_READER_H_
#define ISOFEED_SRC_REPLAY_LOG_READER_H_

#include <compare>
#include <cstddef>
#include <cstdint>
#include <fstream>
#include <functional>
#include <map>
#include <queue>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "src/replay/log_format.h"

namespace isofeed::internal {

// How many processes shared each step of a run.
struct JobLayout {
  static JobLayout Of(const LoggedRun& run) {
    return {run.replica_count, run.peer.count};
  }
  // NOLINTNEXTLINE(modernize-use-nullptr): it takes the 0 of <=> for a pointer.
  auto operator<=>(const JobLayout&) const = default;

  int replicas = 1;
  int peers = 1;
};

// A process's place in such a layout.
struct JobPlace {
  // NOLINTNEXTLINE(modernize-use-nullptr): it takes the 0 of <=> for a pointer.
  auto operator<=>(const JobPlace&) const = default;

  int replica = 0;
  int peer = 0;
};

// Merges the checksum logs of a job into one sequence of steps, without those
// that a resumed run replaced. It reads each log once to learn its runs, and
// then again a block of lines at a time. So it holds a few blocks for each run
// that covers the current step, and has one log open at a time.
class LogReader {
 public:
  // The last step of each process.
  using LastSteps = std::map<std::pair<JobLayout, JobPlace>, Position>;

  // Call it once. A last line that was cut off is left out.
  absl::Status Open(const std::vector<std::string>& paths);

  const std::vector<LoggedRun>& runs() const { return runs_; }
  // Empty if the logs hold no steps.
  const LastSteps& last_steps() const { return last_steps_; }
  // Whether any step has a content checksum.
  bool has_content() const { return has_content_; }

  JobPlace PlaceOf(const LoggedStep& line) const {
    return {line.replica, runs_[line.run].peer.index};
  }

  // The lines of the next step that has any, by replica and then by peer. Empty
  // at the end.
  absl::StatusOr<std::vector<LoggedStep>> NextStep();

 private:
  // What is known of a run's step lines.
  struct Summary {
    void Add(const LoggedStep& step);

    // For each replica.
    std::map<int, Position> last_steps = {};
    bool has_content = false;
    // Whether the lines are in `spool_`, and not in the run's own file.
    bool spooled = false;
    // A resumed run replaced the steps from here on.
    Position valid_until = {kEndless, kEndless};
  };

  // Step lines of one run that are nearly in order: none is earlier than a line
  // two or more blocks before it. A run is one stretch unless it went back far.
  struct Stretch {
    size_t run = 0;
    // Of the lines that have not been read.
    std::streamoff offset = 0;
    uint64_t lines = 0;
    // No line that has not been read is earlier than this.
    Position floor = {};
    // The latest line that has been read.
    Position latest = {};

    bool operator>(const Stretch& other) const { return floor > other.floor; }
  };

  absl::Status Survey(const std::string& path, std::vector<Stretch>& stretches);
  absl::Status OpenSpool();
  void FindReplacedSteps();
  absl::Status SummarizeValidSteps(const std::vector<Stretch>& stretches);
  // Visits the lines of the next block that were not replaced.
  absl::Status ReadBlock(Stretch& stretch,
                         absl::FunctionRef<void(const LoggedStep&)> visit);

  std::vector<LoggedRun> runs_;
  // One for each run.
  std::vector<Summary> summaries_;
  LastSteps last_steps_;
  bool has_content_ = false;
  // A temporary file for the lines of pipes, which can be read only once.
  std::fstream spool_;
  std::priority_queue<Stretch, std::vector<Stretch>, std::greater<>> unread_;
  std::map<Position, std::vector<LoggedStep>> pending_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_REPLAY_LOG_READER_H_
