#ifndef ISOFEED_SRC_REPLAY_ROW_HASHES_H_
#define ISOFEED_SRC_REPLAY_ROW_HASHES_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "isofeed/pipeline/batch.h"
#include "isofeed/pipeline/verify.h"
#include "src/order/identity.h"

namespace isofeed::internal {

// The value that each of some consecutive rows gives to a checksum. With these,
// a wrong checksum can be traced to the rows that would explain it.
class RowHashes {
 public:
  // The order values of rows given as records. `first_position` is row 0's.
  static RowHashes OfRecords(absl::Span<const RecordRef> records,
                             absl::Span<const uint64_t> source_ids,
                             uint64_t epoch, uint64_t first_position);
  // The content values of one feature of a batch on the host.
  static RowHashes OfFeature(const Batch& batch, size_t feature,
                             uint64_t first_position);

  size_t size() const { return values_.size(); }
  uint64_t value(size_t row) const { return values_[row]; }
  // What `value` adds when it stands at `row`.
  Checksum Term(size_t row, uint64_t value) const {
    return ChecksumTerm(PlaceHash(epoch_, first_position_ + row), value);
  }
  Checksum Term(size_t row) const { return Term(row, values_[row]); }
  Checksum Sum(RowRange rows) const;

  // The value that `row` must have had, if it alone turned `expected` into
  // `found`. One lane gives it, and the other confirms it.
  std::optional<uint64_t> SoleChange(size_t row, Checksum expected,
                                     Checksum found) const;

 private:
  RowHashes(uint64_t epoch, uint64_t first_position)
      : epoch_(epoch), first_position_(first_position) {}

  uint64_t epoch_;
  uint64_t first_position_;
  std::vector<uint64_t> values_;
};

// The one swap, drop or repeat among `rows` that gives `elements` rows with the
// checksum `found`. It fills in only the cause, the rows and the description.
Fault ExplainOrder(const RowHashes& hashes, RowRange rows, uint64_t elements,
                   Checksum found);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_REPLAY_ROW_HASHES_H_
