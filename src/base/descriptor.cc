#include "src/base/descriptor.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <system_error>

#include "src/base/status.h"

namespace isofeed::internal {

absl::Status FileError(const std::string& path, absl::string_view action) {
  const int error = errno;
  return {error == ENOENT ? absl::StatusCode::kNotFound
                          : absl::StatusCode::kFailedPrecondition,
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

absl::StatusOr<OwnedDescriptor> OpenForOneWriter(const std::string& path) {
  if (std::error_code ignored; std::filesystem::is_other(path, ignored))
    return Invalid(path, ": it is not a regular file; write to one");
  ISOFEED_ASSIGN_OR_RETURN(OwnedDescriptor file,
                           OpenDescriptor(path, O_RDWR | O_CREAT | O_APPEND));
  // Some network file systems have no locks, and that is no reason to fail.
  if (flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    return Refused(path,
                   ": it is being written already; give each replica its own "
                   "file, and check that no two processes have one rank");
  return file;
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

}  // namespace isofeed::internal
