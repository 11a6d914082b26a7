#include <string>

#include "absl/strings/str_cat.h"
#include "src/base/status.h"
#include "src/cli/commands.h"
#include "src/cli/input.h"
#include "src/cli/output.h"
#include "src/cli/ranks.h"

namespace isofeed::cli {

Result PrepareCommand(const Flags& flags) {
  PrepareOptions options = {.threads = flags.threads};
  Ranks ranks;
  if (flags.mpi) {
    ISOFEED_ASSIGN_OR_RETURN(const Replica rank, ranks.Join());
    options.task = rank.index;
    options.tasks = rank.count;
  } else if (flags.launched) {
    ISOFEED_RETURN_IF_ERROR(TakeTaskFromLauncher(options));
  } else if (flags.tasks.has_value()) {
    options.task = *flags.task;
    options.tasks = *flags.tasks;
    options.own_share_only = true;
  }
  for (const std::string& mask : flags.masks) {
    ISOFEED_ASSIGN_OR_RETURN(options.masked_records.emplace_back(),
                             ParseRecordId(mask));
  }
  ISOFEED_ASSIGN_OR_RETURN(const Dataset dataset, LoadSpec(flags.input));
  ISOFEED_ASSIGN_OR_RETURN(const PrepareResult result,
                           Prepare(dataset, options));
  ranks.WaitForAll();
  if (ranks.leads())
    ISOFEED_RETURN_IF_ERROR(
        Print(result.complete
                  ? "prepared\n"
                  : absl::StrCat("task ", options.task, " of ", options.tasks,
                                 " is done; the task that ends last finishes "
                                 "the snapshot\n")));
  ranks.Leave();
  return Outcome::kSuccess;
}

}  // namespace isofeed::cli
