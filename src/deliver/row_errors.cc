#include "src/deliver/row_errors.h"

#include <algorithm>
#include <string>

#include "src/base/status.h"

namespace isofeed::internal {

// Chunks end in any order, so the errors are put in row order first.
absl::Status FirstFatalError(const CompiledPipeline& pipeline, Slot& slot) {
  std::stable_sort(
      slot.row_errors.begin(), slot.row_errors.end(),
      [](const RowError& a, const RowError& b) { return a.index < b.index; });
  for (auto& [index, status, document] : slot.row_errors) {
    const absl::Span<const Piece> pieces =
        document ? absl::MakeConstSpan(&*document, 1) : slot.plan.rows[index];
    const auto& [name, records] = pipeline.SourceOfLeaf(pieces[0].leaf);
    if (absl::IsDataLoss(status) && pieces.size() == 1 &&
        records->stored() != nullptr) {
      // A later stage, such as a decoder, does not know the record's file.
      const std::string place = records->stored()->Locate(pieces[0].record);
      if (!place.empty() && status.message().find(place) != 0)
        status = At(status, place);
    }
    status =
        At(status, "epoch ", slot.plan.epoch, ", step ", slot.plan.step,
           ", row ", slot.plan.first_row + index, " (record ", pieces[0].record,
           " of \"", name, pieces.size() > 1 ? "\" and others)" : "\")");
    if (!absl::IsDataLoss(status)) return status;
    if (pipeline.bad_record_limit == 0)
      return Damaged(status.message(),
                     " (a mask_bad_records stage would mask such rows)");
  }
  return absl::OkStatus();
}

}  // namespace isofeed::internal
