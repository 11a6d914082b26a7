#ifndef ISOFEED_SRC_DELIVER_ROW_SCREEN_H_
#define ISOFEED_SRC_DELIVER_ROW_SCREEN_H_

#include <cstdint>
#include <set>
#include <utility>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "src/compile/compiled_pipeline.h"

namespace isofeed::internal {

// (source, record) pairs that are masked without being read.
using MaskedRecords = std::set<std::pair<uint32_t, uint64_t>>;

// Holds back the records that the user has masked, and those that a pass found
// bad. Thread-safe.
class RowScreen final : public RecordScreen {
 public:
  RowScreen(const CompiledPipeline& pipeline, MaskedRecords masked)
      : pipeline_(pipeline), masked_(std::move(masked)) {}

  bool passes_all() const {
    return masked_.empty() && pipeline_.suspects.empty();
  }

  absl::Status Check(absl::Span<const Piece> pieces) const override;

  // Like Check, but for a row of a batch. A packed row is held back only if the
  // user has masked all its documents, because the pack's loader checks each
  // document by itself. If `may_read` is false, only the user's masks count, as
  // a suspect would have to be read.
  absl::Status CheckRow(absl::Span<const Piece> pieces, bool may_read) const;

 private:
  bool AnyMasked(absl::Span<const Piece> pieces) const;
  // If the first piece's record is a CompiledPipeline::Suspect, loads it again
  // and returns the error. Otherwise returns OK.
  absl::Status RecheckIfSuspect(absl::Span<const Piece> pieces) const;

  const CompiledPipeline& pipeline_;
  MaskedRecords masked_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_DELIVER_ROW_SCREEN_H_
