#include "src/store/posix/posix_file_system.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "src/base/status.h"
#include "src/base/whole_file.h"
#include "src/store/posix/descriptor_pool.h"
#include "src/store/posix/file_changes.h"
#include "src/store/posix/mapping.h"

namespace isofeed::internal {

namespace {

// Holds a descriptor only while the pool allows.
class PosixFile final : public ReadableFile {
 public:
  explicit PosixFile(FileVersion version) : version_(std::move(version)) {}

  absl::Status ReadAt(uint64_t offset, size_t size, void* out) const override {
    ISOFEED_ASSIGN_OR_RETURN(const int fd, Pin());
    absl::Status status;
    for (size_t done = 0; done < size && status.ok();) {
      const ssize_t count =
          pread(fd, static_cast<char*>(out) + done, size - done, offset + done);
      if (count > 0) {
        done += count;
      } else if (count == 0) {
        status = ChangedFileError(version_);
      } else if (errno != EINTR) {
        status = FileError(version_.name, "read it");
      }
    }
    // A write sets the file's time before it changes a byte. So if the time is
    // the old one after the read, so were the bytes.
    if (status.ok()) status = CheckDescriptor(fd);
    fd_.Unpin();
    return status;
  }

  void WillNeed(uint64_t offset, uint64_t size) const override {
    // The kernel cuts each hint to the device's window, by default of this
    // size.
    constexpr uint64_t kHintBytes = 128 << 10;
    const int fd = mapping_ != nullptr ? -1 : Pin().value_or(-1);
    const uint64_t end = offset + size;
    for (uint64_t at = offset - offset % PageBytes(); at < end;
         at += kHintBytes) {
      const uint64_t bytes = std::min(kHintBytes, end - at);
      if (mapping_ != nullptr) {
        madvise(const_cast<std::byte*>(mapping_->data()) + at, bytes,
                MADV_WILLNEED);
      } else if (fd >= 0) {
        posix_fadvise(fd, at, bytes, POSIX_FADV_WILLNEED);
      }
    }
    if (fd >= 0) fd_.Unpin();
  }

  const Mapping* Map() override {
    if (mapping_ != nullptr) return mapping_.get();
    const absl::StatusOr<int> fd = Pin();
    if (!fd.ok()) return nullptr;  // The first read will report it.
    struct stat info = {};
    if (fstat(*fd, &info) == 0 &&
        CheckSameVersion(version_, StatusOf(info)).ok())
      mapping_ = Mapping::Create(*fd, {version_.path, version_.name,
                                       StatusOf(info), version_.expendable});
    fd_.Unpin();
    if (mapping_ != nullptr) fd_.Close();
    return mapping_.get();
  }

 private:
  absl::StatusOr<int> Pin() const {
    if (const int fd = fd_.Pin(); fd >= 0) return fd;
    // Opening a pipe would otherwise wait for its writer.
    OwnedDescriptor fd = OpenMakingRoom(version_.path, O_RDONLY | O_NONBLOCK);
    if (fd.get() >= 0) return fd_.AdoptAndPin(std::move(fd));
    return errno == ENOENT ? ChangedFileError(version_)
                           : FileError(version_.name, "open it");
  }

  absl::Status CheckDescriptor(int fd) const {
    struct stat info = {};
    if (fstat(fd, &info) != 0) return FileError(version_.name, "read it");
    // A deleted file stays readable while it is open. Saying so now spares the
    // user from finding out when the job next resumes.
    if (info.st_nlink == 0)
      ISOFEED_RETURN_IF_ERROR(CheckPathOfOpenFile(version_));
    return CheckSameVersion(version_, StatusOf(info));
  }

  FileVersion version_;
  mutable PooledFd fd_;
  std::unique_ptr<Mapping> mapping_;
};

class PosixReplacement final : public WritableFile {
 public:
  absl::Status Open(const std::string& path) { return file_.Open(path); }

  absl::Status Append(std::string_view bytes) override {
    ISOFEED_RETURN_IF_ERROR(file_.Append({bytes.data(), bytes.size()}));
    // Commit waits for the disk, so the disk is given each stretch as it fills.
    // Commit also reports any fault in that.
    constexpr off_t kStretchBytes = off_t{2} << 20;
    const off_t sent = size_ - size_ % kStretchBytes;
    size_ += std::ssize(bytes);
    if (const off_t full = size_ - size_ % kStretchBytes; full > sent)
      sync_file_range(file_.descriptor(), sent, full - sent,
                      SYNC_FILE_RANGE_WRITE);
    return absl::OkStatus();
  }
  absl::Status OverwriteStart(std::string_view bytes) override {
    ISOFEED_RETURN_IF_ERROR(file_.Rewind());
    return file_.Append({bytes.data(), bytes.size()});
  }
  absl::Status Commit() override { return file_.Commit(); }

 private:
  FileReplacement file_;
  off_t size_ = 0;
};

class PosixLock final : public FileLock {
 public:
  PosixLock(std::string path, OwnedDescriptor fd)
      : path_(std::move(path)), fd_(std::move(fd)) {}

  ~PosixLock() override {
    unlink(path_.c_str());
    // Closing is not enough if a fork has copied the descriptor.
    flock(fd_.get(), LOCK_UN);
  }

 private:
  std::string path_;
  OwnedDescriptor fd_;
};

void MakeFoldersAbove(const std::string& path) {
  std::error_code ignored;
  std::filesystem::create_directories(std::filesystem::path(path).parent_path(),
                                      ignored);
}

class Posix final : public FileSystem {
 public:
  absl::StatusOr<FileStatus> Stat(const std::string& path) override {
    struct stat info = {};
    if (stat(path.c_str(), &info) == 0) return StatusOf(info);
    if (errno == ENOTDIR || errno == ENAMETOOLONG) errno = ENOENT;
    return FileError(path, "open it");
  }

  absl::StatusOr<std::vector<FolderEntry>> List(
      const std::string& folder) override {
    OwnedDescriptor fd = OpenMakingRoom(folder, O_RDONLY | O_DIRECTORY);
    if (fd.get() < 0) return FileError(folder, "list it");
    const auto close = [](DIR* open) { closedir(open); };
    const std::unique_ptr<DIR, decltype(close)> stream(fdopendir(fd.get()),
                                                       close);
    if (stream == nullptr) return FileError(folder, "list it");
    const int owned_by_stream = fd.Release();

    std::vector<FolderEntry> entries;
    while (true) {
      errno = 0;
      const dirent* entry = readdir(stream.get());
      if (entry == nullptr) break;
      const std::string name = entry->d_name;
      if (name == "." || name == "..") continue;
      bool is_folder = entry->d_type == DT_DIR;
      if (entry->d_type == DT_LNK || entry->d_type == DT_UNKNOWN) {
        struct stat info = {};
        is_folder = fstatat(owned_by_stream, name.c_str(), &info, 0) == 0 &&
                    S_ISDIR(info.st_mode);
      }
      entries.push_back({name, is_folder});
    }
    if (errno != 0) return FileError(folder, "list it");
    return entries;
  }

  std::unique_ptr<ReadableFile> Open(FileVersion version) override {
    return std::make_unique<PosixFile>(std::move(version));
  }

  absl::StatusOr<std::unique_ptr<WritableFile>> Replace(
      const std::string& path) override {
    MakeFoldersAbove(path);
    auto file = std::make_unique<PosixReplacement>();
    ISOFEED_RETURN_IF_ERROR(file->Open(path));
    return file;
  }

  void Remove(const std::string& path) override {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  std::unique_ptr<FileLock> TryLock(const std::string& path) override {
    const std::string lock_path = path + ".lock";
    MakeFoldersAbove(lock_path);
    OwnedDescriptor fd = OpenMakingRoom(lock_path, O_RDWR | O_CREAT);
    if (fd.get() < 0) return std::make_unique<FileLock>();
    if (flock(fd.get(), LOCK_EX | LOCK_NB) != 0) {
      if (errno == EWOULDBLOCK || errno == EINTR) return nullptr;
    } else if (struct stat info = {};
               fstat(fd.get(), &info) == 0 && info.st_nlink == 0) {
      // Its last holder removed it, and a third process may have made another.
      return nullptr;
    }
    return std::make_unique<PosixLock>(lock_path, std::move(fd));
  }
};

}  // namespace

FileSystem& PosixFileSystem() {
  static auto& posix = *new Posix;
  return posix;
}

}  // namespace isofeed::internal
