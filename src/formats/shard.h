#ifndef ISOFEED_SRC_FORMATS_SHARD_H_
#define ISOFEED_SRC_FORMATS_SHARD_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "isofeed/pipeline/files.h"
#include "src/load/record_source.h"
#include "src/store/cache.h"
#include "src/store/file.h"
#include "src/store/progress.h"

namespace isofeed::internal {

// No record of a file may be larger.
inline constexpr uint64_t kMaxRecordBytes = uint64_t{1} << 30;

// Passes ranges that will be read soon on to the kernel. Ranges that follow
// each other closely become one.
class ReadHints {
 public:
  ReadHints() = default;
  ReadHints(const ReadHints&) = delete;
  ReadHints& operator=(const ReadHints&) = delete;
  ~ReadHints() { Flush(); }

  void Add(const File& file, uint64_t offset, uint64_t size);

 private:
  void Flush();

  const File* file_ = nullptr;
  uint64_t begin_ = 0;
  uint64_t end_ = 0;
};

// The records of one file. Each format is a kind of shard. Thread-safe.
class FileShard {
 public:
  virtual ~FileShard() = default;

  const std::string& name() const { return name_; }
  const Schema& schema() const { return schema_; }
  uint64_t size() const { return size_; }
  // Those that Read uses.
  const std::vector<FilePtr>& files() const { return files_; }

  // Puts a record in a row. Damaged() means that only this record is bad.
  virtual absl::Status Read(uint64_t record, size_t row,
                            RowSink& sink) const = 0;

  // Names the bytes that Read will need.
  virtual void Hint(uint64_t record, ReadHints& hints) const = 0;

  // The mapped bytes that Read will look at, if it does more than lend them.
  // They start moving into the CPU's cache a few records earlier.
  virtual MemoryRegion Examined(uint64_t /*record*/) const { return {}; }

  virtual absl::StatusOr<uint64_t> Fingerprint() const;

  // For messages. Those of AtRecord start in the same way.
  virtual std::string Locate(uint64_t record) const;

  // These add this shard's share of RecordSource's answer, or return false.
  virtual bool AppendLengths(size_t /*feature*/,
                             std::vector<uint32_t>& /*lengths*/) const {
    return false;
  }
  virtual bool AppendMemory(size_t /*feature*/,
                            std::vector<MemoryRegion>& /*memory*/) const {
    return false;
  }

 protected:
  FileShard(std::string name, Schema schema, uint64_t size,
            std::vector<FilePtr> files)
      : name_(std::move(name)),
        schema_(std::move(schema)),
        size_(size),
        files_(std::move(files)) {}

 private:
  std::string name_;
  Schema schema_;
  uint64_t size_;
  std::vector<FilePtr> files_;
};

using ShardPtr = std::unique_ptr<const FileShard>;
using Shards = std::vector<ShardPtr>;

// What the formats share while one source is being opened.
struct OpenContext {
  explicit OpenContext(FilesOptions files_options)
      : options(std::move(files_options)),
        cache(options.io.cache_dir),
        found{.options = options} {}

  // The name of a format's only feature.
  std::string feature_name(const char* usual = "value") const {
    return options.feature.empty() ? usual : options.feature;
  }

  FilesOptions options;
  FileCache cache;
  Progress progress;
  // What Inspect reports. Only the thread that opens the source may write it.
  FileInfo found;
};

// The feature's name in the file.
inline const std::string& KeyOf(const FileFeature& feature) {
  return feature.key.empty() ? feature.name : feature.key;
}

// Opens a shard for each file, in parallel.
absl::StatusOr<Shards> OpenEach(
    const std::vector<FilePtr>& files,
    const std::function<absl::StatusOr<ShardPtr>(const FilePtr&)>& open);

// Fills a cell with a range of a file: borrowed if mapped, else read in place.
inline absl::Status PutRange(const File& file, uint64_t offset, size_t size,
                             size_t row, size_t feature, RowSink& sink) {
  if (file.data() == nullptr)
    return file.ReadAt(offset, size, sink.Allocate(row, feature, size));
  sink.Borrow(row, feature, file.data() + offset, size);
  return file.CheckMapping();
}

// Puts the file, the record and its offset before a damaged record's error.
absl::Status AtRecord(const absl::Status& status, const File& file,
                      uint64_t record, uint64_t offset);

// An error if a record is over the limit.
absl::Status CheckRecordBytes(const std::string& file, uint64_t record,
                              uint64_t bytes);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_SHARD_H_
