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
  // The part's size in storage, or 0 if that is not known.
  uint64_t bytes = 0;
  // Changes whenever any of the records does. Empty if that cannot be promised,
  // and then nothing that is derived from the part is stored.
  std::optional<Stamp> stamp = {};
};

// Identifies a source's data, so that checkpoints, recordings and derived files
// can tell whether it has changed.
class SourceIdentity {
 public:
  virtual const std::vector<SourcePart>& parts() const = 0;

  // A hash of the part's size and a sample of its bytes. It never depends on a
  // path or a time, so it survives a move or a copy of the data.
  virtual absl::StatusOr<uint64_t> Fingerprint(size_t part) const = 0;

  // A hash of all the part's bytes, which it may have to read. A source that
  // cannot give one falls back on the fingerprint.
  virtual absl::StatusOr<Stamp> HashOfContent(size_t part) const {
    ISOFEED_ASSIGN_OR_RETURN(const uint64_t fingerprint, Fingerprint(part));
    return Stamp().With(fingerprint);
  }

  // The object that holds the records, or null. Sources with the same owner
  // have the same records, so they can share what was worked out from them.
  virtual std::shared_ptr<const void> owner() const { return nullptr; }
  // True for a user's source that gives no version.
  virtual bool may_change_unnoticed() const { return false; }
  // A hash of the whole source's version, by which a filter's `cache_file`
  // recognises the source. Empty if the source has no version. Existing cache
  // files depend on the value, so its definition must not change.
  virtual std::optional<uint64_t> VersionForFilterCache() const {
    return std::nullopt;
  }

 protected:
  ~SourceIdentity() = default;
};

// Gives the length (the first extent) of a variable feature's cells from an
// index, without reading the records. If the storage fails, the methods throw a
// StatusException.
class KnownLengths {
 public:
  // Fills `out` with the lengths of the records from `first` on, or returns
  // false if any of those lengths is not known.
  virtual bool CopyLengths(size_t feature, uint64_t first,
                           absl::Span<uint32_t> out) const = 0;

  // The total length of `count` records from `first` on, which must lie in one
  // part. Empty unless the index gives the total without adding up each length.
  virtual std::optional<uint64_t> SumOfLengths(size_t /*feature*/,
                                               uint64_t /*first*/,
                                               uint64_t /*count*/) const {
    return std::nullopt;
  }

 protected:
  ~KnownLengths() = default;
};

// The extra abilities of a source whose records lie in files.
class StoredRecords {
 public:
  // Where the files that are derived from this source are kept.
  virtual const std::shared_ptr<DerivedStore>& store() const = 0;

  // False if no record can be bad, whichever of its features are read.
  virtual bool may_hold_bad_records() const = 0;

  // Says which file holds a record, and where, in words for a message.
  virtual std::string Locate(uint64_t record) const = 0;
  // The path of the file that holds a record, and the record's number within
  // that file.
  virtual std::pair<std::string, uint64_t> FileOf(uint64_t record) const = 0;

  // The name of each label, if the records lie in class folders.
  virtual const std::vector<std::string>& classes() const = 0;

  // Whether ReadRange works for a feature. It does if the feature's cells are
  // stored byte for byte, with nothing to decode.
  virtual bool reads_ranges(size_t feature) const = 0;
  // `size` bytes at `offset` in a cell that the caller expects to have
  // `cell_bytes` bytes in all.
  struct CellRange {
    uint64_t cell_bytes;
    uint64_t offset;
    uint64_t size;
  };
  // Reads only a range of a cell. The bytes live as long as the arena's memory.
  // It gives null on any fault, including a cell of an unexpected size. The
  // caller must then use RecordSource::Read, which reports any error.
  virtual const std::byte* ReadRange(uint64_t record, size_t feature,
                                     const CellRange& range,
                                     Arena& arena) const = 0;
  // Starts moving the record's entry in its file's index into the CPU's cache,
  // if the index is in memory. Call it for many records in turn, so that their
  // cache misses overlap.
  virtual void PrefetchIndexEntry(uint64_t record) const = 0;

  // Whether calling ReadAhead is worth its cost at the moment.
  virtual bool wants_read_ahead() const = 0;
  // Starts reading these features of the pieces' records, and does not wait for
  // them. Give it a whole batch's pieces as soon as they are planned.
  virtual void ReadAhead(absl::Span<const Piece> pieces,
                         const FeatureSet& features) const = 0;

  // RecordSource::Read may point cells into a mapped file. This fails if such a
  // file has changed, so call it after the cells have been copied. Unless
  // `thorough` is set, it spends only a little time on each call, and a change
  // in one of very many files may show only some calls later.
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

  // Implements Loader::LoadDense for this source: it writes the values of
  // feature f, row after row, from columns[f] on. Returns false, and does
  // nothing, if the source has no such shortcut.
  virtual bool ReadDense(absl::Span<const Piece> /*rows*/,
                         absl::Span<std::byte* const> /*columns*/) const {
    return false;
  }

  // The memory that holds all the cells of a fixed feature, if Read only ever
  // points into it and it never moves. A GPU can then keep a copy of that
  // memory and gather rows from it.
  virtual std::optional<std::vector<MemoryRegion>> Memory(
      size_t /*feature*/) const {
    return std::nullopt;
  }
};

using RecordSourcePtr = std::shared_ptr<const RecordSource>;

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_LOAD_RECORD_SOURCE_H_
