#ifndef ISOFEED_SRC_BASE_WHOLE_FILE_H_
#define ISOFEED_SRC_BASE_WHOLE_FILE_H_

#include <cstddef>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "src/base/descriptor.h"

namespace isofeed::internal {

absl::StatusOr<std::string> ReadSmallFile(const std::string& path,
                                          size_t max_bytes);

// After a crash or a failure, `path` holds its old bytes or its new ones.
absl::Status ReplaceFile(const std::string& path, absl::string_view bytes);

// Fails if `path` holds a file that does not start like `magic`, so that a slip
// of the hand destroys nothing. `kind` is such as "a recording".
absl::Status CheckReplaceable(const std::string& path, absl::string_view magic,
                              absl::string_view kind);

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
