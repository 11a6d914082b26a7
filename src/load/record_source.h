#ifndef ISOFEED_SRC_LOAD_RECORD_SOURCE_H_
#define ISOFEED_SRC_LOAD_RECORD_SOURCE_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "isofeed/pipeline/schema.h"
#include "src/load/row_sink.h"

namespace isofeed::internal {

// One file of a source, as checkpoints and recordings know it.
struct SourcePart {
  // For messages only: the path as the spec would give it.
  std::string name;
  uint64_t records = 0;
  // Of the size and a sample of the bytes. Never of a path or a time.
  uint64_t fingerprint = 0;
};

using MemoryRegion = absl::Span<const std::byte>;

// Records with random access. Thread-safe.
class RecordSource {
 public:
  virtual ~RecordSource() = default;

  virtual const Schema& schema() const = 0;
  virtual uint64_t size() const = 0;

  // Puts records[i] in row i. Requires each to be below size().
  virtual void Read(absl::Span<const uint64_t> records,
                    RowSink& sink) const = 0;

  // As Loader::LoadDense.
  virtual bool ReadDense(absl::Span<const Piece> /*rows*/,
                         absl::Span<std::byte* const> /*columns*/) const {
    return false;
  }

  // May read samples of the data, so it is called only when needed.
  virtual absl::StatusOr<std::vector<SourcePart>> Parts() const = 0;

  // The file that holds a record, for messages. Empty if there is none.
  virtual std::string Locate(uint64_t /*record*/) const { return ""; }

  // An error if bytes that Read lent out may have been lost since, as when a
  // mapped file shrinks. Call it after they have been copied.
  virtual absl::Status CheckBorrowed() const { return absl::OkStatus(); }

  // A value that changes whenever any record does, on this machine. Nothing if
  // that cannot be known.
  virtual std::optional<uint64_t> Stamp() const { return std::nullopt; }

  // While this is true, ReadAhead is told a whole batch's records as soon as
  // they are planned. It must start their reads without waiting for them.
  virtual bool wants_read_ahead() const { return false; }
  virtual void ReadAhead(absl::Span<const uint64_t> /*records*/) const {}

  // Each record's first extent of a variable feature, if an index has them.
  virtual std::optional<std::vector<uint32_t>> Lengths(
      size_t /*feature*/) const {
    return std::nullopt;
  }

  // If every cell of a fixed feature is borrowed from memory that never moves,
  // that memory. A GPU can then keep a copy and gather from it.
  virtual std::optional<std::vector<MemoryRegion>> Memory(
      size_t /*feature*/) const {
    return std::nullopt;
  }
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_LOAD_RECORD_SOURCE_H_
