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
                                   .whole_job = !flags.partial}));
  if (verdict.fault) {
    ISOFEED_RETURN_IF_ERROR(Print(verdict.fault->description + "\n"));
    return Outcome::kDifference;
  }
  ISOFEED_RETURN_IF_ERROR(Print("the logs are right\n"));
  ISOFEED_RETURN_IF_ERROR(
      PrintSummary({.steps = verdict.steps,
                    .total = verdict.tally,
                    .has_content = verdict.tally.content != Checksum{}},
                   /*json=*/false));
  return Outcome::kSuccess;
}

}  // namespace isofeed::cli
