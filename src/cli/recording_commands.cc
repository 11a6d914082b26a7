// The commands that compare, join and make recordings.

#include <string>
#include <vector>

#include "src/base/status.h"
#include "src/cli/commands.h"
#include "src/cli/index_list.h"
#include "src/cli/output.h"

namespace isofeed::cli {

namespace {

Result Report(const Recording& recording, const std::string& path) {
  if (!recording.complete())
    Note(path +
         ": the recording is incomplete, because its parts were cut short");
  ISOFEED_RETURN_IF_ERROR(
      Print(absl::StrCat("steps: ", recording.steps(), "\n")));
  return Outcome::kSuccess;
}

}  // namespace

Result DiffCommand(const Flags& flags) {
  ISOFEED_ASSIGN_OR_RETURN(const Recording a, Recording::Open(flags.files[0]));
  ISOFEED_ASSIGN_OR_RETURN(const Recording b, Recording::Open(flags.files[1]));
  ISOFEED_ASSIGN_OR_RETURN(const std::optional<Difference> difference,
                           FirstDifference(a, b));
  ISOFEED_RETURN_IF_ERROR(Print(
      difference
          ? difference->description + "\n"
          : absl::StrCat("the same order, in all ", a.steps(), " steps\n")));
  return difference ? Outcome::kDifference : Outcome::kSuccess;
}

Result MergeCommand(const Flags& flags) {
  std::vector<Recording> parts;
  for (const std::string& path : flags.files) {
    ISOFEED_ASSIGN_OR_RETURN(Recording part, Recording::Open(path));
    parts.push_back(std::move(part));
  }
  ISOFEED_ASSIGN_OR_RETURN(const Recording merged,
                           Recording::Merge(parts, flags.output));
  return Report(merged, flags.output);
}

Result ImportCommand(const Flags& flags) {
  ISOFEED_ASSIGN_OR_RETURN(const Dataset dataset, LoadSpec(flags.input));
  ISOFEED_ASSIGN_OR_RETURN(const std::vector<uint64_t> indices,
                           ReadIndexList(flags.indices, dataset));
  ISOFEED_ASSIGN_OR_RETURN(
      const Recording recording,
      Recording::FromIndices(dataset, indices, flags.output));
  return Report(recording, flags.output);
}

}  // namespace isofeed::cli
