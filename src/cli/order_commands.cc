// The commands that list an order, or a part of it.

#include <string>
#include <vector>

#include "src/base/status.h"
#include "src/cli/commands.h"
#include "src/cli/input.h"
#include "src/cli/output.h"

namespace isofeed::cli {

Result OrderCommand(const Flags& flags) {
  constexpr size_t kFlushBytes = size_t{1} << 16;
  ISOFEED_ASSIGN_OR_RETURN(const Input input, OpenInput(flags));
  ISOFEED_ASSIGN_OR_RETURN(Iterator iterator,
                           StartFinite(input, Payloads::kSkip));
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
  ISOFEED_ASSIGN_OR_RETURN(const Iterator order,
                           input.dataset.IterateOrder({.prefetch = 0}));
  std::string text = "source\tname\n";
  for (size_t i = 0; i < order.source_names().size(); ++i)
    absl::StrAppend(&text, i, "\t", order.source_names()[i], "\n");
  ISOFEED_RETURN_IF_ERROR(Print(text));
  return Outcome::kSuccess;
}

}  // namespace isofeed::cli
