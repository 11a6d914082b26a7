#ifndef ISOFEED_SRC_LOAD_RECORD_SOURCE_H_
#define ISOFEED_SRC_LOAD_RECORD_SOURCE_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "isofeed/pipeline/schema.h"
#include "src/base/status.h"
#include "src/load/row_sink.h"
#include "src/store/stamp.h"

namespace isofeed::internal {

class DerivedStore;

using MemoryRegion = absl::Span<const std::byte>;

// For each feature of a source, whether anything needs it.
using FeatureSet = std::vector<bool>;

// Consecutive records of a source that belong together, such as those of a
// file.
struct SourcePart {
  // For messages only: the path as the spec would give it.
  std::string name;
  uint64_t records = 0;
  // As stored, or 0 if that is not known.
  uint64_t bytes = 0;
  // Changes whenever any of the records does. Empty if that cannot be promised,
  // and then nothing that is derived from the part is stored.
  std::optional<Stamp> stamp = {};
};

// How checkpoints, recordings and derived files know a source's data.
class SourceIdentity {
 public:
  virtual const std::vector<SourcePart>& parts() const = 0;

  // Of the part's size and a sample of its bytes, never of a path or a time.
  virtual absl::StatusOr<uint64_t> Fingerprint(size_t part) const = 0;

  // Of all the part's bytes, as far as they can be known. It may read them all.
  virtual absl::StatusOr<Stamp> HashOfContent(size_t part) const {
    ISOFEED_ASSIGN_OR_RETURN(const uint64_t fingerprint, Fingerprint(part));
    return Stamp().With(fingerprint);
  }

  // If it is set, sources with one owner have the same records.
  virtual std::shared_ptr<const void> owner() const { return nullptr; }
  // True for a user's source that gives no version.
  virtual bool may_change_unnoticed() const { return false; }
  // What a filter's `cache_file` knows the whole source by, if it can. Stored
  // files depend on the value.
  virtual std::optional<uint64_t> VersionForFilterCache() const {
    return std::nullopt;
  }

 protected:
  ~SourceIdentity() = default;
};

// The first extents of variable features, from an index and not from the
// records. Storage that fails throws a StatusException.
class KnownLengths {
 public:
  // Gives those of the records from `first` on, or returns false if any of them
  // is not known.
  virtual bool CopyLengths(size_t feature, uint64_t first,
                           absl::Span<uint32_t> out) const = 0;

  // The sum of `count` lengths inside one part, if the index gives it in one
  // step.
  virtual std::optional<uint64_t> SumOfLengths(size_t /*feature*/,
                                               uint64_t /*first*/,
                                               uint64_t /*count*/) const {
    return std::nullopt;
  }

 protected:
  ~KnownLengths() = default;
};

// What a source can do, and needs, because its records lie in files.
class StoredRecords {
 public:
  virtual const std::shared_ptr<DerivedStore>& store() const = 0;

  // False if no record can be bad, whichever of its features are read.
  virtual bool may_hold_bad_records() const = 0;

  // The file that holds a record, for messages.
  virtual std::string Locate(uint64_t record) const = 0;
  // That file's path, and the record's number within it.
  virtual std::pair<std::string, uint64_t> FileOf(uint64_t record) const = 0;

  // The name of each label, if the records lie in class folders.
  virtual const std::vector<std::string>& classes() const = 0;

  // Whether ReadRange works for a feature: its cells are stored as they are.
  virtual bool reads_ranges(size_t feature) const = 0;
  struct CellRange {
    uint64_t cell_bytes;
    uint64_t offset;
    uint64_t size;
  };
  // Reads only a range of a cell. The bytes live as long as the arena's memory.
  // At any fault, as if the cell has another size, it gives null, and Read must
  // then be used, which reports it.
  virtual const std::byte* ReadRange(uint64_t record, size_t feature,
                                     const CellRange& range,
                                     Arena& arena) const = 0;
  // Starts moving the record's entry in its file's index into the CPU's cache,
  // where that is in memory. Many such calls in a row overlap their misses.
  virtual void PrefetchIndexEntry(uint64_t record) const = 0;

  // While this is true, ReadAhead should be told a whole batch's records as
  // soon as they are planned. It starts their reads without waiting for them.
  virtual bool wants_read_ahead() const = 0;
  virtual void ReadAhead(absl::Span<const Piece> pieces,
                         const FeatureSet& features) const = 0;

  // An error if a file has changed under bytes that Read lent out. Call it
  // after they have been copied. Unless it is `thorough`, a change in one of
  // very many files may show only some calls later.
  virtual absl::Status ConfirmReads(bool thorough) const = 0;

 protected:
  ~StoredRecords() = default;
};

// Records with random access. Thread-safe.
class RecordSource {
 public:
  virtual ~RecordSource() = default;

  virtual const Schema& schema() const = 0;
  virtual uint64_t size() const = 0;
  virtual const SourceIdentity& identity() const = 0;

  // Puts the features that the sink wants of records[i] in row i. Requires each
  // record to be below size().
  virtual void Read(absl::Span<const uint64_t> records,
                    RowSink& sink) const = 0;

  // The rest are optional abilities.

  virtual const KnownLengths* lengths() const { return nullptr; }
  virtual const StoredRecords* stored() const { return nullptr; }

  // As Loader::LoadDense.
  virtual bool ReadDense(absl::Span<const Piece> /*rows*/,
                         absl::Span<std::byte* const> /*columns*/) const {
    return false;
  }

  // If every cell of a fixed feature is borrowed from memory that never moves,
  // that memory. A GPU can then keep a copy and gather from it.
  virtual std::optional<std::vector<MemoryRegion>> Memory(
      size_t /*feature*/) const {
    return std::nullopt;
  }
};

using RecordSourcePtr = std::shared_ptr<const RecordSource>;

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_LOAD_RECORD_SOURCE_H_
