#ifndef ISOFEED_SRC_STORE_POSIX_FILE_CHANGES_H_
#define ISOFEED_SRC_STORE_POSIX_FILE_CHANGES_H_

// Notices that a local file is no longer the version that was opened.

#include <sys/stat.h>

#include "absl/status/status.h"
#include "src/store/file_system.h"

namespace isofeed::internal {

FileStatus StatusOf(const struct stat& info);

// An error unless `now` has the size and the modification time of `version`.
absl::Status CheckSameVersion(const FileVersion& version,
                              const FileStatus& now);

// For a file that is still open or mapped: an error if its path shows that it
// was written to or removed. Another file that has taken its place does no
// harm, as the old bytes stay readable.
absl::Status CheckPathOfOpenFile(const FileVersion& version);

// The error for a file that is known to have changed, as exact as it can be
// made.
absl::Status ChangedFileError(const FileVersion& version);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_STORE_POSIX_FILE_CHANGES_H_
