// The commands that need the order but no payloads.

#include <algorithm>
#include <string>

#include "src/base/status.h"
#include "src/cli/commands.h"
#include "src/cli/input.h"
#include "src/cli/output.h"
#include "src/cli/progress_bar.h"

namespace isofeed::cli {

Result OrderCommand(const Flags& flags) {
  constexpr size_t kFlushBytes = size_t{1} << 16;
  ISOFEED_ASSIGN_OR_RETURN(const Input input, OpenInput(flags));
  ISOFEED_ASSIGN_OR_RETURN(Iterator iterator,
                           input.dataset.IterateOrder(input.options));
  ISOFEED_RETURN_IF_ERROR(CheckEnds(iterator));
  std::string text = "epoch\tstep\treplica\trow\tsource\trecord\tpass\n";
  while (true) {
    const absl::StatusOr<std::vector<Batch>> batches = iterator.NextAll();
    if (!batches.ok() || batches->empty()) {
      ISOFEED_RETURN_IF_ERROR(Print(text));
      ISOFEED_RETURN_IF_ERROR(batches.status());
      return Outcome::kSuccess;
    }
    for (const Batch& batch : *batches) {
      const std::string place = absl::StrCat(batch.epoch(), "\t", batch.step(),
                                             "\t", batch.replica(), "\t");
      for (const RecordRef& record : batch.records())
        absl::StrAppend(&text, place, record.row, "\t",
                        iterator.source_names()[record.source], "\t",
                        record.record, "\t", record.pass, "\n");
    }
    if (text.size() < kFlushBytes) continue;
    ISOFEED_RETURN_IF_ERROR(Print(text));
    text.clear();
  }
}

Result ChecksumCommand(const Flags& flags) {
  ISOFEED_ASSIGN_OR_RETURN(const Input input, OpenInput(flags));
  ISOFEED_ASSIGN_OR_RETURN(Iterator iterator,
                           input.dataset.IterateOrder(input.options));
  ISOFEED_RETURN_IF_ERROR(CheckEnds(iterator));
  double seconds = 0;
  for (ProgressBar bar(flags.steps.value_or(0));;) {
    ISOFEED_ASSIGN_OR_RETURN(const std::vector<Batch> batches,
                             iterator.NextAll());
    bar.Update(iterator.steps(), iterator.tally().elements);
    if (!batches.empty()) continue;
    seconds = bar.seconds();
    break;
  }
  ISOFEED_RETURN_IF_ERROR(
      PrintSummary({iterator.steps(), iterator.tally(), /*has_content=*/false,
                    std::max(iterator.replica().index, 0),
                    iterator.replica_tallies(), iterator.steps(), seconds},
                   flags.json));
  return Outcome::kSuccess;
}

Result LocateCommand(const Flags& flags) {
  ISOFEED_ASSIGN_OR_RETURN(const RecordId record, ParseRecordId(flags.record));
  ISOFEED_ASSIGN_OR_RETURN(const Input input, OpenInput(flags));
  ISOFEED_ASSIGN_OR_RETURN(const std::vector<Sighting> sightings,
                           Locate(input.dataset, record, input.options));
  std::string text = "epoch\tstep\treplica\trow\tpass\n";
  for (const Sighting& seen : sightings)
    absl::StrAppend(&text, seen.position.epoch, "\t", seen.position.step, "\t",
                    seen.replica, "\t", seen.row, "\t", seen.pass, "\n");
  ISOFEED_RETURN_IF_ERROR(Print(text));
  return Outcome::kSuccess;
}

Result ExportCommand(const Flags& flags) {
  ISOFEED_ASSIGN_OR_RETURN(const Input input, OpenInput(flags));
  ISOFEED_RETURN_IF_ERROR(
      ExportOrder(input.dataset, input.options, flags.output));
  return Outcome::kSuccess;
}

}  // namespace isofeed::cli
