#ifndef ISOFEED_SRC_LOAD_CONTEXT_H_
#define ISOFEED_SRC_LOAD_CONTEXT_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "src/base/arena.h"
#include "src/order/rows.h"

namespace isofeed::internal {

// One feature of one row. If the caller of a loader knows where the bytes must
// end up, it offers that place in `data`, and otherwise leaves `data` null. The
// loader either writes the bytes, or "borrows" them by pointing `data` at bytes
// that exist already. So they are copied or converted only once.
struct Cell {
  // The `size` of a cell that has not been filled yet.
  static constexpr size_t kUnwritten = SIZE_MAX;

  // Borrowed bytes are read-only, and need not be aligned.
  std::byte* data;
  size_t size;
};

// For each feature, an array with one cell for each row. The array is null if
// nothing needs the feature, which is then neither read nor computed.
using Columns = absl::Span<Cell* const>;

// A row to load.
struct RowRef {
  const Piece* pieces;
  uint32_t piece_count;
  // The row's index among the rows that share a LoadContext.
  uint32_t id;
};

class BlockCache;
class Offload;
class RecordSource;
class StageTotals;

// Says which records must not be loaded. Thread-safe.
class RecordScreen {
 public:
  // Judges the pieces of one document or row. Returns OK if they may be loaded,
  // a Damaged() error if they are known to be bad, or LeftOutOnPurpose() if
  // they are masked. Any other error ends the run.
  virtual absl::Status Check(absl::Span<const Piece> pieces) const = 0;

 protected:
  ~RecordScreen() = default;
};

// The status with which to fail a row or a document that has no fault but must
// be left out, such as one that the user has masked. It is never reported.
const absl::Status& LeftOutOnPurpose();

// What the loaders may use besides the rows. Any of the pointers may be null.
struct LoadSetting {
  // Keeps a document that was costly to load, so that the other packed rows
  // that hold parts of it need not load it again.
  BlockCache* documents = nullptr;
  const RecordScreen* screen = nullptr;
  // Whether the pipeline has a mask_bad_records stage.
  bool masks_bad_records = false;
  // Whether each record is read about once, so that a source gains nothing by
  // keeping what it has decoded for later.
  bool reads_once = false;
  // If set, each source that a load reaches notes here which features it was
  // asked for. A load of no rows reaches every source.
  std::map<const RecordSource*, std::vector<bool>>* needs = nullptr;
  // If set, stages may leave rows of this chunk for the device to finish.
  Offload* offload = nullptr;
  // If set, each stage adds here the time that it takes.
  StageTotals* stage_totals = nullptr;
};

// A bad document in a packed row whose other documents were loaded.
struct DocumentError {
  uint32_t row_id;
  Piece document;
  absl::Status status;
};

// The scratch memory and errors of one thread while it loads one chunk, which
// is a run of rows that are loaded together. Not thread-safe.
class LoadContext {
 public:
  // Forgets the previous chunk, and frees its scratch memory.
  void Start(uint64_t seed, uint64_t epoch, absl::Span<const uint64_t> leaf_ids,
             size_t rows);

  Arena& arena() { return arena_; }

  // Start does not reset the setting.
  LoadSetting& setting() { return setting_; }
  const LoadSetting& setting() const { return setting_; }

  // While this is set, only the sizes of the wanted cells are needed. A stage
  // that does not change lengths then need not run, and leaves its cells
  // without data. The setter returns the previous value.
  bool lengths_only() const { return lengths_only_; }
  bool set_lengths_only(bool value) {
    return std::exchange(lengths_only_, value);
  }

  // Makes a column in the arena. Its cells are unwritten, and their `data` is
  // null.
  Cell* NewColumn(size_t rows);

  // A hash of the row's pieces, which does not depend on the row's position.
  uint64_t Identity(const RowRef& row) const;

  // The key of a random stage in this epoch. A row's draws come from
  // Rng(RandomKey(stage_id), Identity(row)).
  uint64_t RandomKey(uint64_t stage_id) const;

  // A stage must call NoteRandom when it draws random numbers, so that a cache
  // or a pass can refuse to keep a result that depends on them. ForgetRandom
  // clears the flag, and returns its previous value.
  void NoteRandom() { used_random_ = true; }
  bool used_random() const { return used_random_; }
  bool ForgetRandom() { return std::exchange(used_random_, false); }

  // Makes `count` consecutive ids for rows that a loader loads for itself, such
  // as the documents of packed rows. Returns the first id.
  uint32_t AddRows(size_t count);
  // Clears the errors of the rows whose ids are `first_id` or above, and
  // returns those errors with their ids.
  std::vector<std::pair<uint32_t, absl::Status>> TakeErrorsFrom(
      uint32_t first_id);
  std::vector<DocumentError>& document_errors() { return document_errors_; }

  // The error of a row that has failed.
  const absl::Status& ErrorOf(uint32_t id) const;

  // Marks a row as failed. A row keeps only its first error, and later stages
  // must skip its cells.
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
  bool lengths_only_ = false;
  LoadSetting setting_;
  std::vector<DocumentError> document_errors_;
  std::vector<uint8_t> failed_;
  std::vector<std::pair<uint32_t, absl::Status>> errors_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_LOAD_CONTEXT_H_
