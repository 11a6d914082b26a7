#ifndef ISOFEED_CLI_INPUT_H_
#define ISOFEED_CLI_INPUT_H_

#include <string>

#include "absl/status/statusor.h"
#include "isofeed/isofeed.h"
#include "src/cli/commands.h"

namespace isofeed::cli {

// A pipeline, and the steps of it that the flags ask for.
struct Input {
  Dataset dataset;
  IterateOptions options;
};

// flags.input may be a spec or a recording.
absl::StatusOr<Input> OpenInput(const Flags& flags);

// Fails for an iterator that never ends.
absl::Status CheckEnds(const Iterator& iterator);

// Parses SOURCE:RECORD, or RECORD alone.
absl::StatusOr<RecordId> ParseRecordId(const std::string& text);

}  // namespace isofeed::cli

#endif  // ISOFEED_CLI_INPUT_H_
