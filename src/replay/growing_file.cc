#include "src/replay/growing_file.h"

#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <system_error>
#include <utility>

#include "src/base/status.h"

namespace isofeed::internal {

GrowingFile::~GrowingFile() {
  // In a child of fork the descriptor leads elsewhere, so the parent's file
  // stays.
  if (!kept_ && !created_.empty() && old_.IsAt(created_))
    unlink(created_.c_str());
}

absl::Status GrowingFile::Explain(const absl::Status& failure) const {
  const char* fix = "";
  if (errno == ENOENT) {
    fix = FixForMissingFolder(path_);
  } else if (errno == EPERM || errno == ENOSYS || errno == EOPNOTSUPP) {
    fix = "; use a folder in which files can be appended to";
  } else if (errno == EBADF) {
    return Refused(path_,
                   ": it was opened before a fork, and belongs to the parent; "
                   "open another file in the child");
  }
  return {failure.code(), absl::StrCat(failure.message(), fix)};
}

absl::Status GrowingFile::Open(const std::string& path, absl::string_view magic,
                               absl::string_view kind) {
  path_ = path;
  std::error_code ignored;
  const bool existed = std::filesystem::exists(path, ignored);
  absl::StatusOr<OwnedDescriptor> file = OpenForOneWriter(path);
  if (absl::IsInvalidArgument(file.status())) return file.status();
  if (!file.ok()) return Explain(file.status());
  old_ = *std::move(file);
  const off_t size = lseek(old_.get(), 0, SEEK_END);
  if (size < 0) return Explain(FileError(path, "seek in it"));
  old_size_ = size;
  if (!existed && size == 0) created_ = FollowLinks(path);
  return CheckReplaceable(path, magic, kind);
}

absl::Status GrowingFile::StartOver() {
  if (old_size_ == 0) return absl::OkStatus();
  FileReplacement trial;
  if (const absl::Status status = trial.Rehearse(path_); !status.ok()) {
    // A file that may be written but never replaced can only be cut.
    return trial.forbidden() ? CutTo(0) : status;
  }
  return replacement_.emplace().Open(path_);
}

absl::Status GrowingFile::CutTo(uint64_t size) {
  return size == old_size_ ||
                 ftruncate(old_.get(), static_cast<off_t>(size)) == 0
             ? absl::OkStatus()
             : Explain(FileError(path_, "shorten it"));
}

absl::Status GrowingFile::Append(absl::string_view bytes) {
  const absl::Status status = WriteAll(descriptor(), bytes, path_);
  return status.ok() ? status : Explain(status);
}

absl::Status GrowingFile::Sync() {
  return fdatasync(descriptor()) == 0
             ? absl::OkStatus()
             : Explain(FileError(path_, "write it to the disk"));
}

absl::Status GrowingFile::Keep() {
  if (displaces()) {
    ISOFEED_RETURN_IF_ERROR(replacement_->Commit());
    old_ = OwnedDescriptor();
  }
  kept_ = true;
  return absl::OkStatus();
}

}  // namespace isofeed::internal
