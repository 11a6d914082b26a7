#ifndef ISOFEED_SRC_STORE_FILE_H_
#define ISOFEED_SRC_STORE_FILE_H_

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "src/base/arena.h"
#include "src/store/file_system.h"
#include "src/store/posix/mapping.h"
#include "src/store/stamp.h"

namespace isofeed::internal {

class File;
using FilePtr = std::shared_ptr<File>;

// One version of a file, on any file system, as the formats read it. The const
// methods are thread-safe, and the others may be called only before the file is
// shared. Errors name the file. A file that has vanished or changed never gives
// a Damaged() error, so it is never masked as a bad record.
class File {
 public:
  // The checksums of a file's blocks, as src/store/block_sums.h defines them.
  struct Sums {
    std::shared_ptr<const ReadableFile> file;
    uint64_t offset = 0;
    // Makes the error for a block that fails.
    std::function<absl::Status(uint64_t offset)> damaged;
  };

  // `name` is for messages.
  static absl::StatusOr<FilePtr> Open(std::string path, std::string name);
  // Opens a file whose status is known already, without asking the file system.
  static absl::StatusOr<FilePtr> Open(FileVersion version);
  // A file with no path, which acts as if it were mapped.
  static FilePtr FromBytes(std::string name, std::string_view bytes);
  static FilePtr FromWords(std::string name, std::vector<uint64_t> words);

  const std::string& name() const { return version_.name; }
  const std::string& path() const { return version_.path; }
  const FileStatus& status() const { return version_.status; }
  uint64_t size() const { return size_; }
  // Whether a read that is not cached takes a round trip over a network.
  bool is_remote() const { return is_remote_; }
  const std::shared_ptr<ReadableFile>& raw() const { return raw_; }

  // The hash that names the files derived from this version. If it is empty,
  // nothing is stored for this file.
  const std::optional<Stamp>& stamp() const { return stamp_; }
  void set_stamp(const Stamp& stamp) { stamp_ = stamp; }

  // Hides all but the file's first `size` bytes.
  void KeepPrefix(uint64_t size) { size_ = size; }

  // From now on, every byte is checked before it is given out.
  void CheckWith(Sums sums) { sums_ = std::make_unique<Sums>(std::move(sums)); }
  // Checks all the blocks now, so that no read has to.
  absl::Status CheckAll();

  // Maps the file, if the file system and the process's budget for mappings
  // allow.
  void Map();
  // Copies the file to the heap, for a small file that is not mapped.
  absl::Status Load();

  // The file's bytes, or null unless the file is mapped or on the heap. Pass
  // each range to CheckLent before using it.
  const std::byte* data() const { return data_; }
  // Like data(), but null while there are checksums left to check.
  const std::byte* checked_data() const {
    return sums_ == nullptr ? data_ : nullptr;
  }

  // Fails if the range goes past the end of the file. For the message, `what`
  // names the thing that should lie there, such as "a record".
  absl::Status CheckHolds(uint64_t offset, uint64_t size,
                          const char* what) const;

  // Fails unless this range of data() lies in the file, passes its checksums if
  // there are any, and belongs to a mapping that is intact.
  absl::Status CheckLent(uint64_t offset, uint64_t size) const {
    if (offset > size_ || size > size_ - offset || sums_ != nullptr)
      return CheckLentSlowly(offset, size);
    return CheckMapping();
  }

  // Fails if the file is known to have changed under its mapping, so that
  // mapped bytes which were used earlier may have been wrong.
  absl::Status CheckMapping() const {
    return mapping_ == nullptr || mapping_->intact() ? absl::OkStatus()
                                                     : mapping_->Error();
  }

  // Asks the file system, and fails if the file is no longer the version that
  // was opened.
  absl::Status CheckUnchanged() const {
    return raw_ == nullptr ? absl::OkStatus() : raw_->ReadAt(0, 0, nullptr);
  }

  // Points `out` at the bytes in memory, or at bytes that the arena holds.
  absl::Status View(uint64_t offset, size_t size, Arena& arena,
                    const std::byte*& out) const {
    if (data_ == nullptr) return ViewOfCopy(offset, size, arena, out);
    out = data_ + std::min(offset, size_);
    return CheckLent(offset, size);
  }

  // Copies a range to `out`, from memory if the file is there. Use it for many
  // small reads.
  absl::Status Copy(uint64_t offset, size_t size, void* out) const;

  // ReadAt and Read copy a range without touching any mapping, whose pages
  // would then stay with the process. Use them to read a file once.
  absl::Status ReadAt(uint64_t offset, size_t size, void* out) const;
  absl::StatusOr<std::string> Read(uint64_t offset, uint64_t size,
                                   const char* what) const;
  // The first few kilobytes, or all that there is.
  absl::StatusOr<std::string> Head() const;

  // Starts moving a byte into the CPU's cache, if the file is in memory.
  void Prefetch(uint64_t offset) const {
    if (data_ != nullptr && offset < size_) __builtin_prefetch(data_ + offset);
  }

  // Starts fetching a range, without waiting.
  void WillNeed(uint64_t offset, uint64_t size) const;

  // A hash of the size and a sample of the bytes. Checkpoints store it, so its
  // definition in docs/storage.md must never change.
  absl::StatusOr<uint64_t> Fingerprint(uint64_t seed = 0) const;

  // A hash of every byte, for which it reads the whole file.
  absl::StatusOr<Stamp> HashOfContent() const;

 private:
  explicit File(FileVersion version)
      : size_(version.status.size), version_(std::move(version)) {}

  absl::Status CheckLentSlowly(uint64_t offset, uint64_t size) const;
  absl::Status ViewOfCopy(uint64_t offset, size_t size, Arena& arena,
                          const std::byte*& out) const;
  // Has a remote file fetch the checksums that a read of this range will need.
  void WillNeedSums(uint64_t offset, uint64_t size) const;
  // `bytes` holds the blocks from `first_block` on, `size` bytes in all.
  absl::Status CheckBlocks(uint64_t first_block, const std::byte* bytes,
                           size_t size) const;

  const std::byte* data_ = nullptr;
  uint64_t size_;
  bool is_remote_ = false;
  const Mapping* mapping_ = nullptr;
  std::unique_ptr<Sums> sums_;
  // A bit for each mapped block that has passed its check.
  mutable std::vector<std::atomic<uint64_t>> checked_blocks_;
  // Null if the bytes are in `owned_`.
  std::shared_ptr<ReadableFile> raw_;
  std::vector<uint64_t> owned_;
  FileVersion version_;
  std::optional<Stamp> stamp_;
};

// Calls FileSystem::Stat on `path`. An error calls the file `name`.
absl::StatusOr<FileStatus> StatusOfFile(const std::string& path,
                                        const std::string& name);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_STORE_FILE_H_
