#ifndef ISOFEED_SRC_ORDER_RECORD_VALUES_H_
#define ISOFEED_SRC_ORDER_RECORD_VALUES_H_

// What the order may know of the payloads. src/prepare works these out, and may
// keep them in files, so a look-up that fails throws a StatusException.

#include <cstdint>
#include <memory>
#include <optional>

#include "absl/types/span.h"

namespace isofeed::internal {

// Sums of the lengths of some rows, which tell what row holds the n-th element
// of all the rows laid end to end.
class RunningTotals {
 public:
  struct Mark {
    uint64_t position;
    // The elements in the rows before it.
    uint64_t before;
  };

  virtual ~RunningTotals() = default;
  virtual uint64_t total() const = 0;
  // The row that holds `element`, or one fewer than stride() before that row.
  virtual Mark Find(uint64_t element) const = 0;
  virtual uint64_t stride() const { return 1; }
};

// The positions of the rows that a filter keeps.
class KeptPositions {
 public:
  virtual ~KeptPositions() = default;
  virtual uint64_t count() const = 0;
  // Replaces each n by the position of the n-th row that is kept.
  virtual void Select(absl::Span<uint64_t> ranks) const = 0;
  // The inverse of Select. Nothing if the row is not kept.
  virtual std::optional<uint64_t> RankOf(uint64_t position) const = 0;
};

// One number for each record of a source, such as a length or a verdict.
class RecordValues {
 public:
  virtual ~RecordValues() = default;

  uint64_t size() const { return size_; }
  uint64_t sum() const { return sum_; }
  uint32_t max() const { return max_; }
  // All the values, if they lie in one array. Otherwise null.
  const uint32_t* plain() const { return plain_; }

  // Gives the values of the records from `first` on.
  virtual void Copy(uint64_t first, absl::Span<uint32_t> out) const = 0;

  // What checkpoints know the values by. docs/storage.md defines it.
  uint64_t Hash(uint64_t seed) const { return HashOfFirst(size_, seed); }
  // What Hash gave when the source had only its first `count` records, which
  // must end with one of its files.
  virtual uint64_t HashOfFirst(uint64_t count, uint64_t seed) const = 0;

  // The totals over all the records, if the source's index already holds them.
  virtual std::shared_ptr<const RunningTotals> Totals() const {
    return nullptr;
  }

 protected:
  uint64_t size_ = 0;
  uint64_t sum_ = 0;
  uint32_t max_ = 0;
  const uint32_t* plain_ = nullptr;
};

using ValuesPtr = std::shared_ptr<const RecordValues>;

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_ORDER_RECORD_VALUES_H_
