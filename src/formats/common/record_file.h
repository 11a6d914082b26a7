#ifndef ISOFEED_SRC_FORMATS_COMMON_RECORD_FILE_H_
#define ISOFEED_SRC_FORMATS_COMMON_RECORD_FILE_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "isofeed/pipeline/files.h"
#include "src/base/status.h"
#include "src/load/record_source.h"
#include "src/store/file.h"

namespace isofeed::internal {

// The largest size that a record of a file may have.
inline constexpr uint64_t kMaxRecordBytes = uint64_t{1} << 30;

struct ByteRange {
  const File* file;
  uint64_t offset;
  uint64_t size;
};

// Collects the ranges that will be read soon, and tells their files to start
// fetching them. Ranges that follow each other closely are merged, and the last
// is sent by the destructor.
class ReadHints {
 public:
  ReadHints() = default;
  ReadHints(const ReadHints&) = delete;
  ReadHints& operator=(const ReadHints&) = delete;
  ~ReadHints() { Flush(); }

  void Add(const ByteRange& range);

 private:
  void Flush();

  const File* file_ = nullptr;
  uint64_t begin_ = 0;
  uint64_t end_ = 0;
};

// The records of one file, numbered from 0. Each format has a subclass. A
// method that cannot read the file's index throws a StatusException.
// Thread-safe.
class RecordFile {
 public:
  virtual ~RecordFile() = default;

  const std::string& name() const { return name_; }
  const Schema& schema() const { return schema_; }
  uint64_t size() const { return size_; }
  // The files that hold the records' bytes.
  const std::vector<FilePtr>& files() const { return files_; }
  // The index that says where each record lies, or null.
  const FilePtr& index_file() const { return index_file_; }

  // Puts the features that the sink wants of `record` in the sink's `row`. A
  // Damaged() error means that only this record is bad.
  virtual absl::Status Read(uint64_t record, size_t row,
                            RowSink& sink) const = 0;

  // Adds to `hints` the bytes that reading these features of a record will
  // need.
  virtual void Ranges(uint64_t record, const FeatureSet& features,
                      ReadHints& hints) const = 0;

  // The rest are optional.

  // Reads consecutive records into consecutive rows, with one read of the span
  // of the file that holds them all. If it returns false, the caller reads them
  // one by one, so it may give up at any fault.
  virtual bool ReadBlock(uint64_t /*first_record*/, size_t /*count*/,
                         size_t /*first_row*/, RowSink& /*sink*/) const {
    return false;
  }

  // Where a cell lies in its file. Empty unless all the feature's cells are
  // stored byte for byte, with nothing to decode.
  virtual std::optional<ByteRange> PlaceOf(uint64_t /*record*/,
                                           size_t /*feature*/) const {
    return std::nullopt;
  }

  // The mapped bytes that Read will parse or check, as opposed to only pointing
  // a cell at them. The caller starts moving them into the CPU's cache a few
  // records before it calls Read.
  virtual MemoryRegion Examined(uint64_t /*record*/) const { return {}; }
  // Starts moving the record's index entry into the CPU's cache.
  virtual void PrefetchIndexEntry(uint64_t /*record*/) const {}

  // Hashes of the data: Fingerprint covers its size and a sample, and
  // HashOfContent every byte. By default they combine the hashes of files().
  virtual absl::StatusOr<uint64_t> Fingerprint() const;
  virtual absl::StatusOr<Stamp> HashOfContent() const;

  // Names the file and the record for a message, by default as "NAME: record
  // N". The messages of AtRecord start in the same way.
  virtual std::string Locate(uint64_t record) const;
  // The path of the file that holds a record, and the record's number within
  // it. A subclass that covers several files overrides this.
  virtual std::pair<std::string, uint64_t> FileOf(uint64_t record) const {
    return {name(), record};
  }

  // Fills `out` with the lengths of a variable feature in the records from
  // `first` on, without reading them. Returns false if any length is not known.
  virtual bool CopyLengths(size_t /*feature*/, uint64_t /*first*/,
                           absl::Span<uint32_t> /*out*/) const {
    return false;
  }
  // The total of `count` such lengths, if the index gives it without adding up
  // each one.
  virtual std::optional<uint64_t> SumOfLengths(size_t /*feature*/,
                                               uint64_t /*first*/,
                                               uint64_t /*count*/) const {
    return std::nullopt;
  }

  // Appends the memory that holds this file's cells of a fixed feature, for
  // RecordSource::Memory. Returns false if there is no such memory.
  virtual bool AppendMemory(size_t /*feature*/,
                            std::vector<MemoryRegion>& /*memory*/) const {
    return false;
  }

 protected:
  RecordFile(std::string name, Schema schema, uint64_t size,
             std::vector<FilePtr> files, FilePtr index_file = nullptr)
      : name_(std::move(name)),
        schema_(std::move(schema)),
        size_(size),
        files_(std::move(files)),
        index_file_(std::move(index_file)) {}

 private:
  std::string name_;
  Schema schema_;
  uint64_t size_;
  std::vector<FilePtr> files_;
  FilePtr index_file_;
};

using RecordFilePtr = std::unique_ptr<const RecordFile>;

// The feature's name in the file.
inline const std::string& KeyOf(const FileFeature& feature) {
  return feature.key.empty() ? feature.name : feature.key;
}

// Fills a cell with a range of a file. The cell borrows the bytes if the file
// is in memory, and otherwise they are read straight into the cell.
inline absl::Status PutRange(const ByteRange& range, size_t row, size_t feature,
                             RowSink& sink) {
  const File& file = *range.file;
  if (file.data() == nullptr) {
    ISOFEED_RETURN_IF_ERROR(
        file.CheckHolds(range.offset, range.size, "a record"));
    return file.ReadAt(range.offset, range.size,
                       sink.Allocate(row, feature, range.size));
  }
  ISOFEED_RETURN_IF_ERROR(file.CheckLent(range.offset, range.size));
  sink.Borrow(row, feature, file.data() + range.offset, range.size);
  return absl::OkStatus();
}

// A helper for ReadBlock, which fills `count` cells of one feature with a
// single read. place_of(i) gives the range of row `first_row + i`, and the
// ranges must rise. Returns false if the file is in memory, if the read would
// be large, or at any fault.
template <typename PlaceOf>
bool PutBlock(size_t count, size_t first_row, size_t feature, RowSink& sink,
              const PlaceOf& place_of) {
  constexpr uint64_t kLargestBlock = 4 << 20;
  const ByteRange first = place_of(0);
  const ByteRange last = place_of(count - 1);
  const uint64_t span = last.offset + last.size - first.offset;
  const std::byte* block = nullptr;
  if (first.file->data() != nullptr || span > kLargestBlock ||
      !first.file->View(first.offset, span, sink.arena(), block).ok())
    return false;
  for (size_t i = 0; i < count; ++i) {
    const ByteRange cell = place_of(i);
    const uint64_t skip = cell.offset - first.offset;
    if (skip > span || cell.size > span - skip) return false;
  }
  for (size_t i = 0; i < count; ++i) {
    const ByteRange cell = place_of(i);
    sink.Borrow(first_row + i, feature, block + (cell.offset - first.offset),
                cell.size);
  }
  return true;
}

// Puts the file, the record and its offset before the message of a Damaged()
// error. Any other status is returned as it is.
absl::Status AtRecord(const absl::Status& status, const File& file,
                      uint64_t record, uint64_t offset);

// Fails if `bytes` is above kMaxRecordBytes.
absl::Status CheckRecordBytes(const std::string& file, uint64_t record,
                              uint64_t bytes);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_COMMON_RECORD_FILE_H_
