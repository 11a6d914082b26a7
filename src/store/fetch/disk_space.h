#ifndef ISOFEED_SRC_STORE_FETCH_DISK_SPACE_H_
#define ISOFEED_SRC_STORE_FETCH_DISK_SPACE_H_

#include <atomic>
#include <cstdint>
#include <string>

#include "src/base/descriptor.h"

namespace isofeed::internal {

// Ends the name of a cache entry that is still being fetched. Its writer holds
// a lock on it, so one without a lock was left by a process that died.
inline constexpr char kUnfinishedSuffix[] = ".part";

// Whether a living process is writing the unfinished entry at `path`.
bool IsBeingWritten(const std::string& path);

// Keeps the files in the subfolders of one folder within a limit, for all the
// processes that share it. Thread-safe.
//
// A ledger file holds the total. Under the ledger's lock, a file's size is
// first added to it, and the file is then made at its full size. Only a sweep
// lowers the total, by counting again. So wherever a process dies, the ledger
// is too high and never too low.
//
// A file's modification time says when it is needed: a time to come if a
// look-ahead knows of a need, and otherwise the time of its last use.
class DiskSpace {
 public:
  DiskSpace(std::string folder, uint64_t limit);

  // Makes and locks a new file of this size in a subfolder. The descriptor is
  // -1 if there is no room, if someone else is writing that file, or at any
  // fault. It waits only briefly for other processes.
  OwnedDescriptor Allocate(const std::string& subfolder,
                           const std::string& path, uint64_t bytes);

  // If the last Allocate found the folder nearly full, removes the files that
  // are needed latest. It may take seconds.
  void SweepIfFull();

 private:
  OwnedDescriptor LockLedger();
  // Requires the ledger's lock. Returns the total that is left.
  uint64_t Sweep() const;
  void PauseAfterFault(const std::string& path);

  const std::string folder_;
  const uint64_t limit_;
  // On the clock of files' times.
  const int64_t started_ns_;
  std::atomic<bool> nearly_full_ = false;
  std::atomic<bool> warned_ = false;
  // On the monotonic clock.
  std::atomic<int64_t> paused_until_ = 0;
  std::atomic<int64_t> next_sweep_ = 0;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_STORE_FETCH_DISK_SPACE_H_
