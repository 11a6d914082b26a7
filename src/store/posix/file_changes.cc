#include "src/store/posix/file_changes.h"

#include <cerrno>
#include <cstdint>

#include "src/base/clock.h"
#include "src/base/status.h"

namespace isofeed::internal {

namespace {

template <typename... Parts>
absl::Status ChangedInUse(const FileVersion& version, const Parts&... how) {
  if (version.expendable)
    return Refused(version.name, ": its derived file ", version.path, " ",
                   how..., " while in use; resume, and it is made again");
  return Refused(version.name, ": ", how..., " while in use; restore ",
                 version.path, " and resume");
}

}  // namespace

FileStatus StatusOf(const struct stat& info) {
  return {.kind = S_ISREG(info.st_mode)   ? FileStatus::Kind::kFile
                  : S_ISDIR(info.st_mode) ? FileStatus::Kind::kFolder
                                          : FileStatus::Kind::kOther,
          .size = static_cast<uint64_t>(info.st_size),
          .modified_ns = NanosecondsOf(info.st_mtim),
          .changed_ns = NanosecondsOf(info.st_ctim),
          .device = info.st_dev,
          .inode = info.st_ino};
}

absl::Status CheckSameVersion(const FileVersion& version,
                              const FileStatus& now) {
  const FileStatus& before = version.status;
  if (now.size != before.size)
    return ChangedInUse(version, now.size < before.size ? "shrank" : "grew",
                        " from ", before.size, " to ", now.size, " bytes");
  // Another process may have made the same derived file at the same moment. Its
  // bytes are the same then, and their checksums would show it if they were
  // not.
  const bool twin = version.expendable && now.inode != before.inode;
  if (now.modified_ns != before.modified_ns && !twin)
    return ChangedInUse(version, "was written to");
  return absl::OkStatus();
}

absl::Status CheckPathOfOpenFile(const FileVersion& version) {
  struct stat info = {};
  if (stat(version.path.c_str(), &info) != 0) {
    // A passing fault of the file system is no reason to end a run.
    return errno == ENOENT && !version.expendable
               ? ChangedInUse(version, "vanished")
               : absl::OkStatus();
  }
  if (info.st_ino != version.status.inode) return absl::OkStatus();
  return CheckSameVersion(version, StatusOf(info));
}

absl::Status ChangedFileError(const FileVersion& version) {
  struct stat info = {};
  if (stat(version.path.c_str(), &info) == 0) {
    ISOFEED_RETURN_IF_ERROR(CheckSameVersion(version, StatusOf(info)));
  } else if (errno == ENOENT) {
    return ChangedInUse(version, "vanished");
  }
  return ChangedInUse(version, "changed or became unreadable");
}

}  // namespace isofeed::internal
