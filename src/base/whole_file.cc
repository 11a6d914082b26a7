#include "src/base/whole_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <system_error>

#include "src/base/status.h"

namespace isofeed::internal {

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

FileReplacement::~FileReplacement() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

absl::Status FileReplacement::Open(const std::string& path) {
  path_ = path;
  if (std::error_code ignored; std::filesystem::is_other(path, ignored)) {
    ISOFEED_ASSIGN_OR_RETURN(file_, OpenDescriptor(path, O_WRONLY));
  }
  // Several ranks, on several machines, may save to one path at once.
  for (int attempt = 0; file_.get() < 0; ++attempt) {
    const std::string name = absl::StrCat(path, ".tmp", getpid(), "-", attempt);
    const int descriptor =
        open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0 && errno != EEXIST) return FileError(path, "create it");
    file_ = OwnedDescriptor(descriptor);
    if (descriptor >= 0) temporary_ = name;
  }
  return absl::OkStatus();
}

absl::Status FileReplacement::Rewind() {
  return lseek(file_.get(), 0, SEEK_SET) == 0 ? absl::OkStatus()
                                              : FileError(path_, "seek in it");
}

absl::Status FileReplacement::Commit() {
  if (temporary_.empty()) return absl::OkStatus();
  if (fsync(file_.get()) != 0 || rename(temporary_.c_str(), path_.c_str()) != 0)
    return FileError(path_, "replace it");
  temporary_.clear();
  // Makes the new name last, where the file system can.
  std::error_code ignored;
  const auto folder = OpenDescriptor(
      std::filesystem::absolute(path_, ignored).parent_path(), O_RDONLY);
  if (folder.ok()) fsync(folder->get());
  return absl::OkStatus();
}

absl::Status ReplaceFile(const std::string& path, absl::string_view bytes) {
  FileReplacement file;
  ISOFEED_RETURN_IF_ERROR(file.Open(path));
  ISOFEED_RETURN_IF_ERROR(file.Append(bytes));
  return file.Commit();
}

}  // namespace isofeed::internal
