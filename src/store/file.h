#ifndef ISOFEED_SRC_STORE_FILE_H_
#define ISOFEED_SRC_STORE_FILE_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "src/base/arena.h"
#include "src/store/posix/descriptor_pool.h"
#include "src/store/posix/mapping.h"

namespace isofeed::internal {

class File;
using FilePtr = std::shared_ptr<File>;

// A regular file as it was when opened. It holds a descriptor only while the
// pool allows. The const methods are thread-safe, and their errors name the
// file. One that has vanished or changed never gives a maskable error.
class File {
 public:
  // `name` is for messages.
  static absl::StatusOr<FilePtr> Open(std::string path, std::string name);

  // A file with no path, that acts as if mapped.
  static FilePtr FromBytes(std::string name, std::string_view bytes);

  const std::string& name() const { return name_; }
  const std::string& path() const { return path_; }
  uint64_t size() const { return size_; }
  int64_t modified_ns() const { return modified_ns_; }
  int64_t changed_ns() const { return changed_ns_; }

  // Hides the file's end. Requires that it is not mapped yet.
  void DropSuffix(uint64_t bytes) { size_ -= bytes; }

  // Maps it if the budget allows.
  void Map();
  // Null unless it is mapped.
  const std::byte* data() const { return data_; }

  // An error unless the file has these bytes. `what` says who claims so.
  absl::Status CheckHolds(uint64_t offset, uint64_t size,
                          const char* what) const;

  // These copy, and never touch the mapping.
  absl::Status ReadAt(uint64_t offset, size_t size, void* out) const;
  absl::StatusOr<std::string> Read(uint64_t offset, uint64_t size,
                                   const char* what) const;
  // The first few kilobytes, or all that there is.
  absl::StatusOr<std::string> Head() const;

  // Points `out` into the mapping, or at a copy in the arena. Requires the
  // range to be inside the file.
  absl::Status View(uint64_t offset, size_t size, Arena& arena,
                    const std::byte*& out) const {
    if (data_ != nullptr) {
      out = data_ + offset;
      return CheckMapping();
    }
    std::byte* copy = arena.Bytes(size);
    out = copy;
    return ReadAt(offset, size, copy);
  }

  // An error if mapped bytes that were read before now may have been lost.
  absl::Status CheckMapping() const {
    return mapping_ == nullptr || mapping_->intact() ? absl::OkStatus()
                                                     : Lost();
  }
  // Asks the file system whether the file is still there, and whole.
  absl::Status CheckPresent() const;

  // Starts reading into the page cache, without waiting.
  void WillNeed(uint64_t offset, uint64_t size) const;

  // Of the size and a sample of the bytes. Checkpoints store it, so it must
  // never change; docs/formats.md defines it.
  absl::StatusOr<uint64_t> Fingerprint(uint64_t seed = 0) const;

 private:
  File(std::string path, std::string name)
      : path_(std::move(path)), name_(std::move(name)) {}

  absl::StatusOr<int> Pin() const;
  absl::Status Lost() const;

  const std::byte* data_ = nullptr;
  std::unique_ptr<Mapping> mapping_;
  uint64_t size_ = 0;
  uint64_t size_on_disk_ = 0;
  int64_t modified_ns_ = 0;
  int64_t changed_ns_ = 0;
  std::string path_;
  std::string name_;
  std::vector<std::byte> owned_;
  mutable PooledFd fd_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_STORE_FILE_H_
