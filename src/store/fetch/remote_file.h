#ifndef ISOFEED_SRC_STORE_FETCH_REMOTE_FILE_H_
#define ISOFEED_SRC_STORE_FETCH_REMOTE_FILE_H_

// Puts the fetcher between a remote file and its readers.

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "src/store/fetch/fetcher.h"
#include "src/store/file_system.h"

namespace isofeed::internal {

// Opens a file of a remote file system. Reads of it go through the caches, and
// those that move forward through it are fetched ahead.
absl::StatusOr<std::unique_ptr<ReadableFile>> OpenThroughFetcher(
    FileSystem& file_system, FileVersion version);

// A range that a step will read.
struct RemoteNeed {
  RemoteObjectPtr object;
  OffsetRange range;
};

// While it lives, WillNeed of a remote file on this thread fetches nothing, and
// adds the range to `needs`. Nothing is started for a local file either. A read
// that is missing and inside one of the last few needs fetches that whole need.
class NeedsScope {
 public:
  explicit NeedsScope(std::vector<RemoteNeed>& needs);
  NeedsScope(const NeedsScope&) = delete;
  NeedsScope& operator=(const NeedsScope&) = delete;
  ~NeedsScope();

  static bool IsActive();
};

// While it lives, this thread loads rows whose ranges a look-ahead has asked
// for, so WillNeed of a remote file does nothing.
//
// A request fails only after its retries have used up their deadline. So that
// each further row does not wait as long, a read that is not in memory fails at
// once with `first_error`, if that is set. The first read to fail sets it.
class PlannedReadsScope {
 public:
  explicit PlannedReadsScope(absl::Status& first_error);
  PlannedReadsScope(const PlannedReadsScope&) = delete;
  PlannedReadsScope& operator=(const PlannedReadsScope&) = delete;
  ~PlannedReadsScope();

 private:
  // A map's function may iterate over another data set.
  absl::Status* outer_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_STORE_FETCH_REMOTE_FILE_H_
