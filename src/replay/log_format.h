#ifndef ISOFEED_SRC_REPLAY_LOG_FORMAT_H_
#define ISOFEED_SRC_REPLAY_LOG_FORMAT_H_

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "isofeed/pipeline/checksum.h"
#include "isofeed/pipeline/position.h"
#include "isofeed/sharding/replica.h"

namespace isofeed::internal {

// The lines of a checksum log. docs/storage.md describes them.

// One iterator's part of a log.
struct LoggedRun {
  uint64_t seed = 0;
  uint64_t pipeline = 0;
  int replica_count = 1;
  Position start = {};
  bool resumed = false;
  // Microseconds since 1970. It tells which run replaced which.
  uint64_t time = 0;
  std::map<std::string, uint64_t> source_hashes = {};
  std::vector<StepRange> skipped = {};
  std::set<std::pair<std::string, uint64_t>> masked = {};
  Peer peer = {};
  // The pipeline's history, as text.
  std::string history = {};
  // Where the job last gained a stage or changed its pack length.
  Position content_since = {};
  // Not stored.
  std::string path = {};
};

struct LoggedStep {
  Position position = {};
  int replica = 0;
  uint64_t elements = 0;
  Checksum order = {};
  std::optional<Checksum> content = {};
  // An index into LogReader::runs().
  size_t run = 0;
};

inline constexpr char kLogTitle[] = "isofeed checksum log\t";
inline constexpr uint64_t kLogVersion = 1;

std::string FormatLines(const LoggedRun& run);
std::string FormatLine(const LoggedStep& step);

// Fails unless `line` starts a log that this release can read.
absl::Status CheckLogTitle(absl::string_view line, const std::string& path);

// These take a line without its end. They give nothing, or false, if it is not
// a valid line of their kind.
std::optional<LoggedRun> ParseRunLine(absl::string_view line);
std::optional<LoggedStep> ParseStepLine(absl::string_view line,
                                        const LoggedRun& run);
// For any other line of a run, which it adds to `run`.
bool ParseDetailLine(absl::string_view line, LoggedRun& run);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_REPLAY_LOG_FORMAT_H_
