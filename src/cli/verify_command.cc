#include "src/base/status.h"
#include "src/cli/commands.h"
#include "src/cli/input.h"
#include "src/cli/output.h"

namespace isofeed::cli {

Result VerifyCommand(const Flags& flags) {
  ISOFEED_ASSIGN_OR_RETURN(const Input input, OpenInput(flags));
  ISOFEED_ASSIGN_OR_RETURN(const Verdict verdict,
                           Verify(input.dataset, flags.files,
                                  {.seed = flags.seed,
                                   .replay = input.options.replay,
                                   .content = !flags.order_only,
                                   .all_replicas = !flags.partial,
                                   .epochs = flags.epochs,
                                   .steps = flags.steps}));
  if (verdict.fault) {
    ISOFEED_RETURN_IF_ERROR(Print(verdict.fault->description + "\n"));
    return Outcome::kDifference;
  }
  ISOFEED_RETURN_IF_ERROR(Print(
      absl::StrCat("the logs are right, and end after epoch ",
                   verdict.end.epoch, ", step ", verdict.end.step - 1, "\n")));
  ISOFEED_RETURN_IF_ERROR(
      PrintSummary({.steps = verdict.steps,
                    .total = verdict.tally,
                    .has_content = verdict.tally.content != Checksum{}},
                   /*json=*/false));
  return Outcome::kSuccess;
}

}  // namespace isofeed::cli
