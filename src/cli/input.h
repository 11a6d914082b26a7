#ifndef ISOFEED_SRC_CLI_INPUT_H_
#define ISOFEED_SRC_CLI_INPUT_H_

#include <string>

#include "absl/status/statusor.h"
#include "isofeed/isofeed.h"
#include "src/cli/commands.h"

namespace isofeed::cli {

// Which of isofeed's own files this is, by its first bytes.
enum class StoredKind { kNone, kCheckpoint, kRecording };
StoredKind StoredKindOf(const std::string& path);

// A pipeline, and the steps of it that the flags ask for.
struct Input {
  Dataset dataset;
  IterateOptions options;
};

// flags.input may be a spec or a recording.
absl::StatusOr<Input> OpenInput(const Flags& flags);

// Makes each run of --peers consecutive ranks the peers of one replica.
absl::Status PlaceRank(Replica rank, const Flags& flags,
                       IterateOptions& options);

enum class Payloads { kLoad, kSkip };

// Fails for a run that never ends.
absl::StatusOr<Iterator> StartFinite(const Input& input, Payloads payloads);

// Parses SOURCE:RECORD, or RECORD alone.
absl::StatusOr<RecordId> ParseRecordId(const std::string& text);

}  // namespace isofeed::cli

#endif  // ISOFEED_SRC_CLI_INPUT_H_
