#ifndef ISOFEED_SRC_CLI_OUTPUT_H_
#define ISOFEED_SRC_CLI_OUTPUT_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "isofeed/isofeed.h"

namespace isofeed::cli {

// Writes to standard output, and fails if that is full or closed.
absl::Status Print(absl::string_view text);

// Writes a line that is no result to standard error.
void Note(absl::string_view text);

struct Summary {
  uint64_t steps = 0;
  Tally total = {};
  bool has_content = true;
  int first_replica = 0;
  std::vector<Tally> replicas = {};
  // After a resume, the replicas' tallies cover only these.
  uint64_t replica_steps = 0;
  double seconds = 0;
  std::vector<StageTime> stage_times = {};
};

using SourceTallies = std::map<std::string, SourceTally>;
// An object with a key for each source.
std::string SourcesAsJson(const SourceTallies& sources);
// A line for each source.
std::string SourcesAsText(const SourceTallies& sources);

absl::Status PrintSummary(const Summary& summary, bool json);

}  // namespace isofeed::cli

#endif  // ISOFEED_SRC_CLI_OUTPUT_H_
