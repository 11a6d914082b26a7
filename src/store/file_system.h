#ifndef ISOFEED_SRC_STORE_FILE_SYSTEM_H_
#define ISOFEED_SRC_STORE_FILE_SYSTEM_H_

// All that the library asks of a place that holds data. Every class here is
// thread-safe. Errors name the file, and are never of the kind that can be
// masked, so a fault of the storage cannot change a batch.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace isofeed::internal {

class Mapping;

struct FileStatus {
  enum class Kind { kFile, kFolder, kOther };

  bool operator==(const FileStatus&) const = default;

  Kind kind = Kind::kFile;
  uint64_t size = 0;
  int64_t modified_ns = 0;
  // When the file's bytes or metadata last changed. Unlike `modified_ns`, a
  // user cannot set it.
  int64_t changed_ns = 0;
  // Links to one file share these.
  uint64_t device = 0;
  uint64_t inode = 0;
  // What a server calls this version of an object, such as its ETag. It is
  // empty for a local file.
  std::string tag = {};
};

struct FolderEntry {
  std::string name;
  bool is_folder;
};

// What the caller of ListSome is looking for.
struct ListingHint {
  // The caller needs only the entries whose names start with this.
  std::string prefix = {};
  // Whether the caller will go on to list everything below those entries.
  bool deep = false;
  // The most requests that a deep listing is worth.
  size_t most_pages = SIZE_MAX;
};

// One version of one file.
struct FileVersion {
  std::string path;
  // What messages call it.
  std::string name;
  FileStatus status;
  // Whether it may be deleted while it is open, as a file in the cache may.
  bool expendable = false;
};

class ReadableFile {
 public:
  virtual ~ReadableFile() = default;

  // Reads exactly these bytes of the version that was opened. It is an error if
  // the file has changed, even during the read. A read of no bytes only checks
  // for such a change.
  virtual absl::Status ReadAt(uint64_t offset, size_t size,
                              void* out) const = 0;

  // The rest are optional.

  // Starts fetching a range that will be read soon, and does not wait for it.
  virtual void WillNeed(uint64_t /*offset*/, uint64_t /*size*/) const {}

  // Gives the same bytes as ReadAt without a copy, if the file holds them in
  // one piece. Otherwise, and on any fault, it gives null.
  virtual std::shared_ptr<const std::byte> Share(uint64_t /*offset*/,
                                                 size_t /*size*/) const {
    return nullptr;
  }

  // Maps the whole file for as long as this object lives, or gives null. Call
  // it before other threads use the object.
  virtual const Mapping* Map() { return nullptr; }
};

// New bytes for a path, which nobody sees before Commit has succeeded.
class WritableFile {
 public:
  virtual ~WritableFile() = default;
  virtual absl::Status Append(std::string_view bytes) = 0;
  // Writes over bytes at the start that were appended before. Only Commit may
  // follow.
  virtual absl::Status OverwriteStart(std::string_view bytes) = 0;
  virtual absl::Status Commit() = 0;
};

// A lock is held until this is destroyed, or its process dies.
class FileLock {
 public:
  virtual ~FileLock() = default;
};

class FileSystem {
 public:
  virtual ~FileSystem() = default;

  // Whether each read is a request over a network.
  virtual bool is_remote() const { return false; }

  // Follows links. A NotFound error means that nothing is there.
  virtual absl::StatusOr<FileStatus> Stat(const std::string& path) = 0;

  // The folder's entries, in any order.
  virtual absl::StatusOr<std::vector<FolderEntry>> List(
      const std::string& folder) = 0;

  // Whether List can work at all. A web server's folders cannot be listed.
  virtual bool can_list() const { return true; }

  // ListSome and WillStat let a remote file system save requests while a source
  // is opened. ListSome is List, but may leave out what the hint does not ask
  // for. WillStat says that Stat will soon be called on these paths.
  virtual absl::StatusOr<std::vector<FolderEntry>> ListSome(
      const std::string& folder, const ListingHint& /*hint*/) {
    return List(folder);
  }
  virtual void WillStat(const std::vector<std::string>& /*paths*/) {}

  // Does no I/O, so any error shows only at the first read.
  virtual std::unique_ptr<ReadableFile> Open(FileVersion version) = 0;

  // Starts a file that takes the place of any at `path` once it is committed.
  // Makes the folders above `path` if they are missing.
  virtual absl::StatusOr<std::unique_ptr<WritableFile>> Replace(
      const std::string& path) = 0;

  // Removes a file, or a folder with all that it holds, if it can.
  virtual void Remove(const std::string& path) = 0;

  // Gives null if someone else holds the lock of `path`. Locks only save work
  // from being done twice, so a file system that has none grants every one.
  virtual std::unique_ptr<FileLock> TryLock(const std::string& /*path*/) {
    return std::make_unique<FileLock>();
  }
};

// The file system of a path's scheme, as in "scheme://...", or the local one if
// the path has no scheme. An unknown scheme gives a file system on which every
// request fails.
FileSystem& FileSystemOf(std::string_view path);

// Whether a path starts with the scheme of a file system that is registered.
bool HasKnownScheme(std::string_view path);

// Makes `file_system`, which must never be destroyed, serve the paths with this
// scheme. Call it while no file is being opened.
void RegisterFileSystem(const std::string& scheme, FileSystem* file_system);

// `name` if it is absolute or has a scheme, and otherwise `name` inside
// `folder`.
std::string JoinPath(const std::string& folder, const std::string& name);

// Whether a path starts with "scheme://", be the scheme known or not.
bool HasScheme(std::string_view path);

// Tidies a path that has a scheme: the result has no "." or "..", and no slash
// that is doubled or at the end. A web URL keeps its doubled slashes, which its
// server may need.
std::string NormalRemotePath(std::string_view path);

// The last part of a path.
inline std::string_view BaseName(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

// Takes the lock of `path`, and tells the user if that takes long. `what` says
// what the holder is making. It fails only if it is interrupted.
absl::StatusOr<std::unique_ptr<FileLock>> WaitForLock(const std::string& path,
                                                      const std::string& what);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_STORE_FILE_SYSTEM_H_
