#ifndef ISOFEED_SRC_BASE_WHOLE_FILE_H_
#define ISOFEED_SRC_BASE_WHOLE_FILE_H_

#include <cstddef>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace isofeed::internal {

// "path: cannot ACTION: what errno says".
absl::Status FileError(const std::string& path, absl::string_view action);

absl::StatusOr<std::string> ReadSmallFile(const std::string& path,
                                          size_t max_bytes);

// Writes all of `bytes` at the descriptor's position.
absl::Status WriteAll(int descriptor, absl::string_view bytes,
                      const std::string& path);

// After a crash or a failure, `path` holds its old bytes or its new ones.
absl::Status ReplaceFile(const std::string& path, absl::string_view bytes);

// Closes a file descriptor when it goes.
class OwnedDescriptor {
 public:
  explicit OwnedDescriptor(int descriptor = -1) : descriptor_(descriptor) {}
  OwnedDescriptor(OwnedDescriptor&& other) noexcept
      : descriptor_(std::exchange(other.descriptor_, -1)) {}
  OwnedDescriptor& operator=(OwnedDescriptor&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~OwnedDescriptor();

  int get() const { return descriptor_; }

 private:
  int descriptor_;
};

// Opens with the flags of open(2).
absl::StatusOr<OwnedDescriptor> OpenDescriptor(const std::string& path,
                                               int flags);

// Fails if `path` holds a file that does not start like `magic`, so that a slip
// of the hand destroys nothing. `kind` is such as "a recording".
absl::Status CheckReplaceable(const std::string& path, absl::string_view magic,
                              absl::string_view kind);

// Opens or creates a file to read and append to, and fails if another process
// has it open in this way.
absl::StatusOr<OwnedDescriptor> OpenForOneWriter(const std::string& path);

// New bytes for a file, which keeps its old ones until Commit succeeds.
class FileReplacement {
 public:
  FileReplacement() = default;
  FileReplacement(const FileReplacement&) = delete;
  FileReplacement& operator=(const FileReplacement&) = delete;
  ~FileReplacement();

  absl::Status Open(const std::string& path);
  absl::Status Append(absl::string_view bytes) {
    return WriteAll(file_.get(), bytes, path_);
  }
  // Goes back to the start, to write over it.
  absl::Status Rewind();
  absl::Status Commit();

 private:
  std::string path_;
  // Empty if the path is written in place, as a pipe must be.
  std::string temporary_;
  OwnedDescriptor file_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_BASE_WHOLE_FILE_H_
