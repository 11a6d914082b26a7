#include "src/base/whole_file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <system_error>
#include <utility>

#include "src/base/status.h"

namespace isofeed::internal {

namespace {

// The names are few and known, so leftovers are found without listing a folder.
// They are hidden, so that no glob takes them for data.
std::string TemporaryName(const std::filesystem::path& target, int number) {
  constexpr size_t kLongestStem = 200;
  return target.parent_path() /
         absl::StrCat(".", target.filename().string().substr(0, kLongestStem),
                      ".isofeed-tmp", number);
}

// On a shared file system, a lock may not be seen from another machine.
bool IsOnLocalDisk(int descriptor) {
  constexpr std::array<uint32_t, 6> kLocalKinds = {
      EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
      F2FS_SUPER_MAGIC, TMPFS_MAGIC,     OVERLAYFS_SUPER_MAGIC};
  struct statfs info = {};
  return fstatfs(descriptor, &info) == 0 &&
         std::ranges::count(kLocalKinds, static_cast<uint32_t>(info.f_type)) >
             0;
}

// A writer locks its temporary file, so one that is not locked was left behind.
void RemoveLeftTemporaries(const std::string& target) {
  constexpr int kNamesAlwaysTried = 4;
  constexpr time_t kIdleSecondsIfShared = 600;
  for (int number = 0;; ++number) {
    const std::string name = TemporaryName(target, number);
    struct stat info = {};
    if (lstat(name.c_str(), &info) != 0) {
      if (number + 1 >= kNamesAlwaysTried) return;
      continue;
    }
    auto file = OpenDescriptor(name, O_RDWR | O_NOFOLLOW | O_NONBLOCK);
    if (file.ok() &&
        (IsOnLocalDisk(file->get()) ||
         std::time(nullptr) - info.st_mtime > kIdleSecondsIfShared) &&
        file->TryLock() && file->IsAt(name))
      unlink(name.c_str());
  }
}

// The path through which a file without a name can be given one.
std::string ProcPathOf(const OwnedDescriptor& file) {
  return absl::StrCat("/proc/self/fd/", file.get());
}

// Such a file cannot be renamed over, although its neighbours can.
bool IsFixedInPlace(const std::string& path) {
  struct statx info = {};
  return statx(AT_FDCWD, path.c_str(), 0, 0, &info) == 0 &&
         (info.stx_attributes & (STATX_ATTR_MOUNT_ROOT | STATX_ATTR_IMMUTABLE |
                                 STATX_ATTR_APPEND)) != 0;
}

}  // namespace

absl::StatusOr<std::string> ReadSmallFile(const std::string& path,
                                          size_t max_bytes) {
  ISOFEED_ASSIGN_OR_RETURN(const OwnedDescriptor file,
                           OpenDescriptor(path, O_RDONLY));
  std::string bytes;
  char buffer[16384];
  while (const ssize_t count = read(file.get(), buffer, sizeof(buffer))) {
    if (count < 0 && errno != EINTR) return FileError(path, "read it");
    if (count > 0) bytes.append(buffer, count);
    if (bytes.size() > max_bytes)
      return Invalid(path, ": it is larger than the limit of ", max_bytes >> 20,
                     " MiB; check that it is the right file");
  }
  return bytes;
}

absl::Status CheckReplaceable(const std::string& path, absl::string_view magic,
                              absl::string_view kind) {
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored))
    return absl::OkStatus();
  std::string start(magic.size(), '\0');
  start.resize(
      std::ifstream(path, std::ios::binary)
          .read(start.data(), static_cast<std::streamsize>(start.size()))
          .gcount());
  if (magic.substr(0, start.size()) == start) return absl::OkStatus();
  return Invalid(path, ": it exists and is not ", kind,
                 "; remove it, or write to another path");
}

const char* FixForMissingFolder(const std::string& path) {
  return path.find("://") == std::string::npos
             ? "; create its folder, or write to another path"
             : "; this kind of file cannot be written to a URL, so give a path "
               "on a disk, and upload the file yourself";
}

std::string FollowLinks(const std::string& path) {
  constexpr int kMostLinks = 40;  // The kernel's limit.
  std::error_code error;
  std::filesystem::path place = std::filesystem::absolute(path, error);
  for (int links = 0; links < kMostLinks; ++links) {
    const auto next = std::filesystem::read_symlink(place, error);
    if (error) break;
    place = place.parent_path() / next;
  }
  return place;
}

FileReplacement::~FileReplacement() {
  // In a child of fork the descriptor leads elsewhere, so the parent's file
  // stays.
  if (!temporary_.empty() && file_.IsAt(temporary_)) unlink(temporary_.c_str());
}

absl::Status FileReplacement::Failure(absl::string_view action) {
  const int error = errno;
  const absl::Status status = FileError(path_, action);
  const bool denied = error == EACCES || error == EROFS;
  const bool unsupported = error == EPERM || error == ENOSYS ||
                           error == EOPNOTSUPP || error == EXDEV;
  forbidden_ = denied || unsupported;
  const char* fix =
      error == ENOENT ? FixForMissingFolder(path_)
      : denied        ? "; use a folder that you may write to"
      : unsupported   ? "; use a folder in which files can be made and renamed"
                      : "";
  return {status.code(), absl::StrCat(status.message(), fix)};
}

absl::Status FileReplacement::Open(const std::string& path) {
  path_ = path;
  struct stat old = {};
  const bool exists = stat(path.c_str(), &old) == 0;
  if (!exists && errno != ENOENT) return Failure("create it");
  if (exists && !S_ISREG(old.st_mode) && !S_ISDIR(old.st_mode)) {
    ISOFEED_ASSIGN_OR_RETURN(file_, OpenDescriptor(path, O_WRONLY));
    return absl::OkStatus();
  }
  const std::filesystem::path target = FollowLinks(path);
  if (S_ISDIR(old.st_mode) || !target.has_filename())
    return Refused("\"", path,
                   "\" is not the path of a file; name a file to write");
  target_ = target;
  RemoveLeftTemporaries(target_);

  file_ = OwnedDescriptor(open(target.parent_path().c_str(),
                               O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666));
  if (!file_.IsAt(ProcPathOf(file_)) || !file_.TryLock()) {
    file_ = OwnedDescriptor();
    ISOFEED_RETURN_IF_ERROR(TakeTemporaryName());
  }
  if (exists) fchmod(file_.get(), old.st_mode & ACCESSPERMS);
  return absl::OkStatus();
}

absl::Status FileReplacement::TakeTemporaryName() {
  // Several ranks, on several machines, may save to one path at once.
  for (int number = 0; temporary_.empty(); ++number) {
    const std::string name = TemporaryName(target_, number);
    if (file_.get() >= 0) {
      if (linkat(AT_FDCWD, ProcPathOf(file_).c_str(), AT_FDCWD, name.c_str(),
                 AT_SYMLINK_FOLLOW) == 0) {
        temporary_ = name;
      } else if (errno != EEXIST) {
        return Failure("create it");
      }
      continue;
    }
    OwnedDescriptor file(
        open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (file.get() < 0 && errno != EEXIST) return Failure("create it");
    // Until it is locked, another writer may take it for a leftover.
    if (file.get() < 0 || !file.TryLock() || !file.IsAt(name)) continue;
    file_ = std::move(file);
    temporary_ = name;
  }
  return absl::OkStatus();
}

absl::Status FileReplacement::Rewind() {
  return lseek(file_.get(), 0, SEEK_SET) == 0 ? absl::OkStatus()
                                              : FileError(path_, "seek in it");
}

absl::Status FileReplacement::Commit() {
  if (target_.empty()) return absl::OkStatus();
  if (fsync(file_.get()) != 0) return Failure("write it to the disk");
  ISOFEED_RETURN_IF_ERROR(TakeTemporaryName());
  if (!file_.IsAt(temporary_))
    return Refused(path_, ": cannot replace it, because ", temporary_,
                   " was removed meanwhile; write it again");
  if (rename(temporary_.c_str(), target_.c_str()) != 0)
    return Failure("replace it");
  temporary_.clear();
  // Makes the new name last, where the file system can.
  const auto folder = OpenDescriptor(
      std::filesystem::path(std::exchange(target_, {})).parent_path(),
      O_RDONLY);
  if (folder.ok()) fsync(folder->get());
  return absl::OkStatus();
}

absl::Status FileReplacement::Rehearse(const std::string& path) {
  path_ = path;
  // Opening a pipe would wait for its reader, and closing it would end that.
  if (std::error_code ignored; std::filesystem::is_other(path, ignored))
    return access(path.c_str(), W_OK) == 0 ? absl::OkStatus()
                                           : Failure("open it");
  ISOFEED_RETURN_IF_ERROR(Open(path));
  if (IsFixedInPlace(target_)) {
    forbidden_ = true;
    return Refused(path,
                   ": cannot replace it, because it is mounted by itself or "
                   "immutable; write to another path");
  }
  ISOFEED_RETURN_IF_ERROR(Append("\n"));
  if (fsync(file_.get()) != 0) return Failure("write it to the disk");
  ISOFEED_RETURN_IF_ERROR(TakeTemporaryName());

  FileReplacement stand_in;
  ISOFEED_RETURN_IF_ERROR(stand_in.Open(path));
  ISOFEED_RETURN_IF_ERROR(stand_in.TakeTemporaryName());
  if (rename(temporary_.c_str(), stand_in.temporary_.c_str()) != 0)
    return Failure("replace it");
  temporary_ = std::exchange(stand_in.temporary_, {});
  return absl::OkStatus();
}

absl::Status ReplaceFile(const std::string& path, absl::string_view bytes) {
  FileReplacement file;
  ISOFEED_RETURN_IF_ERROR(file.Open(path));
  ISOFEED_RETURN_IF_ERROR(file.Append(bytes));
  return file.Commit();
}

}  // namespace isofeed::internal
