#ifndef ISOFEED_SRC_FORMATS_SHARD_LIST_H_
#define ISOFEED_SRC_FORMATS_SHARD_LIST_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "src/formats/file_source.h"

namespace isofeed::internal {

// Finds the file that holds a record of a source, and opens it if this is its
// first use. A file that has been opened stays so. Thread-safe.
class ShardList {
 public:
  struct Place {
    const FileShard* shard;
    // Counted from the start of the file.
    uint64_t record;
  };

  // It takes the shards and the opener out of `files`.
  ShardList(SourceFiles& files, std::shared_ptr<DerivedStore> store);
  ShardList(const ShardList&) = delete;
  ShardList& operator=(const ShardList&) = delete;
  ~ShardList();

  size_t size() const { return shards_.size(); }
  uint64_t records() const { return starts_.back(); }

  // These two throw a StatusException if the file cannot be opened.
  const FileShard& operator[](size_t part) const {
    const FileShard* shard = IfOpen(part);
    return shard != nullptr ? *shard : Open(part);
  }
  Place Find(uint64_t record) const {
    const size_t part =
        LastAtMost(size(), record, [&](size_t i) { return starts_[i]; });
    return {&(*this)[part], record - starts_[part]};
  }

  const FileShard* IfOpen(size_t part) const {
    return shards_[part].load(std::memory_order_acquire);
  }

 private:
  const FileShard& Open(size_t part) const;
  void BringNear(const FileShard& shard) const;

  std::shared_ptr<DerivedStore> store_;
  std::function<absl::StatusOr<ShardPtr>(size_t part)> open_;
  // Each file's first record, and then the total.
  std::vector<uint64_t> starts_ = {0};
  // Owned. Null until the file is opened.
  mutable std::vector<std::atomic<const FileShard*>> shards_;
  bool maps_data_;
  bool maps_indexes_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_SHARD_LIST_H_
