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
#include "isofeed/pipeline/checksum.h"
#include "isofeed/pipeline/position.h"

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
  // Not stored.
  std::string path = {};
};

struct LoggedStep {
  Position position = {};
  int replica = 0;
  uint64_t elements = 0;
  Checksum order = {};
  std::optional<Checksum> content = {};
  // An index into Logs::runs.
  size_t run = 0;
};

struct Logs {
  std::vector<LoggedRun> runs;
  std::vector<LoggedStep> steps;
};

inline constexpr char kLogTitle[] = "isofeed checksum log\t";
inline constexpr uint64_t kLogVersion = 1;

std::string FormatLines(const LoggedRun& run);
std::string FormatLine(const LoggedStep& step);

// Adds a file to `logs`. A last line that was cut off is left out.
absl::Status ReadLog(const std::string& path, Logs& logs);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_REPLAY_LOG_FORMAT_H_
