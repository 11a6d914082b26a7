#ifndef ISOFEED_SRC_LOAD_CONTEXT_H_
#define ISOFEED_SRC_LOAD_CONTEXT_H_

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "src/base/arena.h"
#include "src/order/rows.h"

namespace isofeed::internal {

// One feature of one row. A consumer that knows where the bytes must end up
// offers that place in `data`. The producer writes there, or points `data` at
// bytes that already exist, so that they are copied or converted only once.
struct Cell {
  static constexpr size_t kUnwritten = SIZE_MAX;

  // Borrowed bytes are read-only, and need not be aligned.
  std::byte* data;
  size_t size;
};

// For each feature, an array with one cell for each row.
using Columns = absl::Span<Cell* const>;

// A row to load.
struct RowRef {
  const Piece* pieces;
  uint32_t piece_count;
  // Its index among the rows that share a LoadContext.
  uint32_t id;
};

// The scratch memory and errors of one thread that loads one chunk of rows.
class LoadContext {
 public:
  // Forgets the previous chunk, and frees its scratch memory.
  void Start(uint64_t seed, uint64_t epoch, absl::Span<const uint64_t> leaf_ids,
             size_t rows);

  Arena& arena() { return arena_; }

  // Unwritten cells that offer no place.
  Cell* NewColumn(size_t rows);

  // Identifies the row's records, whatever their position.
  uint64_t Identity(const RowRef& row) const;

  // The key of a random stage in this epoch. A row's draws come from
  // Rng(RandomKey(stage_id), Identity(row)).
  uint64_t RandomKey(uint64_t stage_id) const;

  // A stage that drew random numbers says so, because metadata and caches must
  // not depend on them.
  void NoteRandom() { used_random_ = true; }
  bool used_random() const { return used_random_; }
  bool ForgetRandom() { return std::exchange(used_random_, false); }

  // A row keeps its first error. Later stages must skip its cells.
  void Fail(uint32_t id, absl::Status status);
  bool failed(uint32_t id) const { return failed_[id] != 0; }
  bool any_failed() const { return !errors_.empty(); }
  std::vector<std::pair<uint32_t, absl::Status>>& errors() { return errors_; }

  // This step's StepPlan::padded_lengths.
  absl::Span<const uint32_t> padded_lengths() const { return padded_lengths_; }
  void set_padded_lengths(absl::Span<const uint32_t> lengths) {
    padded_lengths_ = lengths;
  }

 private:
  Arena arena_;
  uint64_t seed_ = 0;
  uint64_t epoch_ = 0;
  absl::Span<const uint64_t> leaf_ids_;
  absl::Span<const uint32_t> padded_lengths_;
  bool used_random_ = false;
  std::vector<uint8_t> failed_;
  std::vector<std::pair<uint32_t, absl::Status>> errors_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_LOAD_CONTEXT_H_
