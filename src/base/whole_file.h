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

// The absolute path of the file that writing to `path` would write, which need
// not exist yet.
std::string FollowLinks(const std::string& path);

// New bytes for a file, which keeps its old ones until Commit succeeds. A
// symbolic link is followed, and the file keeps its permissions. Any number of
// processes may replace one file at once.
//
// Where the file system allows, the new bytes have no name until Commit, so a
// process that is killed leaves nothing behind. Otherwise the next replacement
// of the same file removes what it left.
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
  // The new file stays open and locked afterwards, so Append can add to it.
  absl::Status Commit();
  int descriptor() const { return file_.get(); }

  // In place of Open: takes every step of a replacement on files beside `path`,
  // to find out early whether one would fail.
  absl::Status Rehearse(const std::string& path);
  // Whether the last failure was a lack of permission or of support, and not a
  // passing one such as a full disk.
  bool forbidden() const { return forbidden_; }

 private:
  // Gives the new file a temporary name, and creates it if it is not open.
  absl::Status TakeTemporaryName();
  // FileError, with the fix that errno calls for.
  absl::Status Failure(absl::string_view action);

  std::string path_;
  // Empty if the path is written in place, as a pipe must be.
  std::string target_;
  // Empty while the new file has no name.
  std::string temporary_;
  OwnedDescriptor file_;
  bool forbidden_ = false;
};

// The end of the message for a file that cannot be made because its folder is
// missing.
const char* FixForMissingFolder(const std::string& path);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_BASE_WHOLE_FILE_H_
