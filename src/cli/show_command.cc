#include <string>
#include <vector>

#include "src/base/status.h"
#include "src/base/whole_file.h"
#include "src/cli/commands.h"
#include "src/cli/input.h"
#include "src/cli/output.h"

namespace isofeed::cli {

namespace {

absl::Status WritePicture(const Batch& batch, const Flags& flags) {
  ISOFEED_ASSIGN_OR_RETURN(const std::string png,
                           ShowPicture(batch, flags.show));
  ISOFEED_RETURN_IF_ERROR(
      internal::CheckReplaceable(flags.picture, "\x89PNG", "a PNG picture"));
  return internal::ReplaceFile(flags.picture, png);
}

}  // namespace

Result ShowCommand(const Flags& flags) {
  if (!flags.picture.empty() && flags.replicas > 1 && !flags.replica)
    return internal::Invalid(
        "a picture is of one replica's rows; give --replica, or leave out "
        "--replicas");
  ISOFEED_ASSIGN_OR_RETURN(Input input, OpenInput(flags));
  input.options.prefetch = 0;
  if (input.options.resume) input.options.epochs = kEndless;
  ISOFEED_ASSIGN_OR_RETURN(Iterator iterator,
                           input.dataset.Iterate(input.options));
  ISOFEED_ASSIGN_OR_RETURN(const std::vector<Batch> batches,
                           iterator.NextAll());
  // A start that lies past the end of an epoch moves on to the next, and one
  // before a recording's first step moves on to that.
  if (batches.empty() ||
      (!input.options.resume &&
       (batches[0].step() != flags.start_step ||
        batches[0].epoch() != flags.epoch.value_or(batches[0].epoch()))))
    return internal::Invalid(
        flags.input, ": ",
        input.options.resume
            ? "no step follows the checkpoint"
            : absl::StrCat("that epoch has no step ", flags.start_step),
        "; choose another with --step and --epoch");
  if (!flags.picture.empty())
    ISOFEED_RETURN_IF_ERROR(WritePicture(batches[0], flags));
  for (const Batch& batch : batches) {
    ISOFEED_ASSIGN_OR_RETURN(const std::string text,
                             ShowText(batch, flags.show));
    ISOFEED_RETURN_IF_ERROR(Print(text));
  }
  return Outcome::kSuccess;
}

}  // namespace isofeed::cli
