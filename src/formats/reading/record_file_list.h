#ifndef ISOFEED_SRC_FORMATS_READING_RECORD_FILE_LIST_H_
#define ISOFEED_SRC_FORMATS_READING_RECORD_FILE_LIST_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "src/formats/reading/file_source.h"

namespace isofeed::internal {

// Finds the file that holds a record of a source, and opens it if this is its
// first use. A file that has been opened stays so. Thread-safe.
class RecordFileList {
 public:
  struct Place {
    const RecordFile* record_file;
    // Counted from the start of the file.
    uint64_t record;
  };

  // Moves `record_files` and `open` out of `files`.
  RecordFileList(SourceFiles& files, std::shared_ptr<DerivedStore> store);
  RecordFileList(const RecordFileList&) = delete;
  RecordFileList& operator=(const RecordFileList&) = delete;
  ~RecordFileList();

  size_t size() const { return record_files_.size(); }
  uint64_t records() const { return starts_.back(); }

  // This and Find open the file if need be, and throw a StatusException if that
  // fails.
  const RecordFile& operator[](size_t part) const {
    const RecordFile* record_file = IfOpen(part);
    return record_file != nullptr ? *record_file : Open(part);
  }
  Place Find(uint64_t record) const {
    const size_t part =
        LastAtMost(size(), record, [&](size_t i) { return starts_[i]; });
    return {&(*this)[part], record - starts_[part]};
  }

  // Null if the part's file has not been opened yet.
  const RecordFile* IfOpen(size_t part) const {
    return record_files_[part].load(std::memory_order_acquire);
  }

 private:
  const RecordFile& Open(size_t part) const;
  // Maps the record file's data and index, as far as `maps_data_` and
  // `maps_indexes_` allow. A small index may be copied to the heap.
  void BringNear(const RecordFile& record_file) const;

  std::shared_ptr<DerivedStore> store_;
  std::function<absl::StatusOr<RecordFilePtr>(size_t part)> open_;
  // Each file's first record, and then the total.
  std::vector<uint64_t> starts_ = {0};
  // The list owns these. Each is null until its file is opened.
  mutable std::vector<std::atomic<const RecordFile*>> record_files_;
  bool maps_data_;
  bool maps_indexes_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_READING_RECORD_FILE_LIST_H_
