#include "src/base/whole_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <system_error>

#include "src/base/status.h"

namespace isofeed::internal {

absl::Status FileError(const std::string& path, absl::string_view action) {
  const int error = errno;
  return {error == ENOENT ? absl::StatusCode::kNotFound
                          : absl::StatusCode::kUnavailable,
          absl::StrCat(path, ": cannot ", action, ": ",
                       std::generic_category().message(error))};
}

OwnedDescriptor::~OwnedDescriptor() {
  if (descriptor_ >= 0) close(descriptor_);
}

absl::StatusOr<OwnedDescriptor> OpenDescriptor(const std::string& path,
                                               int flags) {
  const int descriptor = open(path.c_str(), flags | O_CLOEXEC, 0666);
  if (descriptor < 0) return FileError(path, "open it");
  return OwnedDescriptor(descriptor);
}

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

absl::Status WriteAll(int descriptor, absl::string_view bytes,
                      const std::string& path) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return FileError(path, "write it");
    if (count > 0) bytes.remove_prefix(count);
  }
  return absl::OkStatus();
}

absl::Status ReplaceFile(const std::string& path, absl::string_view bytes) {
  std::error_code ignored;
  if (std::filesystem::is_other(path, ignored)) {  // Such as a pipe.
    ISOFEED_ASSIGN_OR_RETURN(const OwnedDescriptor file,
                             OpenDescriptor(path, O_WRONLY));
    return WriteAll(file.get(), bytes, path);
  }
  // Several ranks, on several machines, may save to one path at once.
  std::string temporary;
  OwnedDescriptor file;
  for (int attempt = 0; file.get() < 0; ++attempt) {
    temporary = absl::StrCat(path, ".tmp", getpid(), "-", attempt);
    file = OwnedDescriptor(
        open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (file.get() < 0 && errno != EEXIST) return FileError(path, "create it");
  }
  absl::Status status = WriteAll(file.get(), bytes, path);
  if (status.ok() &&
      (fsync(file.get()) != 0 || rename(temporary.c_str(), path.c_str()) != 0))
    status = FileError(path, "replace it");
  if (!status.ok()) {
    unlink(temporary.c_str());
    return status;
  }
  // Makes the new name last, where the file system can.
  const auto folder = OpenDescriptor(
      std::filesystem::absolute(path, ignored).parent_path(), O_RDONLY);
  if (folder.ok()) fsync(folder->get());
  return absl::OkStatus();
}

}  // namespace isofeed::internal
