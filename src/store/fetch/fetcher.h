#ifndef ISOFEED_SRC_STORE_FETCH_FETCHER_H_
#define ISOFEED_SRC_STORE_FETCH_FETCHER_H_

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "src/store/fetch/disk_cache.h"
#include "src/store/fetch/fetch_settings.h"
#include "src/store/fetch/transfer_memory.h"
#include "src/store/file_system.h"

namespace isofeed::internal {

// No request asks for more. Larger ranges are fetched in parallel parts.
inline constexpr uint64_t kLargestRequestBytes = uint64_t{4} << 20;

// One version of one remote file.
struct RemoteObject {
  // A hash of its path and version. The caches know it by nothing else.
  Stamp key;
  uint64_t size;
  // False if its server names no version, so that a later run could not tell a
  // stored copy from a stale one.
  bool may_be_stored;
  std::unique_ptr<const ReadableFile> file;
};
using RemoteObjectPtr = std::shared_ptr<const RemoteObject>;

// The bytes of one request, from when it is queued until they leave memory.
class Transfer {
 public:
  Transfer(RemoteObjectPtr object, OffsetRange range, int64_t needed_ns)
      : object_(std::move(object)), range_(range), needed_ns_(needed_ns) {}

  OffsetRange range() const { return range_; }
  bool done() const { return done_; }
  // Valid once Fetcher::Wait has succeeded.
  const std::byte* bytes() const { return bytes_.get(); }

 private:
  friend class Fetcher;

  const RemoteObjectPtr object_;
  const OffsetRange range_;
  const int64_t needed_ns_;
  TransferMemory bytes_;
  absl::Status status_;
  // Set once `bytes_` and `status_` are final.
  std::atomic<bool> done_ = false;
  // Set when the fetcher forgets it, which cancels its request.
  std::atomic<bool> dropped_ = false;

  // The fetcher's mutex guards the rest.
  std::condition_variable finished_;
  int holders_ = 0;
  // Whether it goes on even while nobody holds it.
  bool is_guess_ = false;
  // Its place in the fetcher's idle list, while nobody holds it.
  std::list<Transfer*>::iterator idle_place_;
};
using TransferPtr = std::shared_ptr<Transfer>;

// Brings ranges of remote objects into memory, from the disk cache or the
// network, on I/O threads of its own, in the order that they are asked for. No
// byte is in two transfers, so whoever needs a range in flight waits for that
// request. There is one for each process. Thread-safe.
//
// A transfer stays in memory while it is held. One that loses its last holder
// is cancelled if it is unfinished, and otherwise kept while there is room.
class Fetcher {
 public:
  // What to fetch along with a range that is missing.
  struct Widened {
    OffsetRange range;
    // When the last of it is needed, on the real-time clock, or 0 for now.
    int64_t needed_ns = 0;
  };

  static Fetcher& Get();

  // Use Get.
  Fetcher();

  // An error if a variable has a bad value. The settings are then the defaults.
  const absl::Status& settings_error() const { return settings_error_; }
  const FetchSettings& settings() const { return settings_; }
  // The most bytes that are kept in memory though nobody holds them.
  uint64_t idle_budget() const { return settings_.ahead_bytes / 2; }

  // Holds the transfers that cover `range`, starting those that are missing,
  // and appends them to `held` in order. `widen` is called at most once, and
  // must not use the fetcher. Returns whether any were missing.
  bool Hold(const RemoteObjectPtr& object, OffsetRange range,
            absl::FunctionRef<Widened()> widen, std::vector<TransferPtr>& held);
  // Like Hold, if one transfer covers all of `range` and is held already.
  // Otherwise it does nothing, and gives null.
  TransferPtr HoldAgain(const RemoteObject& object, OffsetRange range);
  void Release(const std::vector<TransferPtr>& held);

  // Starts fetching a range that nobody holds yet.
  void Guess(const RemoteObjectPtr& object, OffsetRange range);
  // Cancels all the unfinished transfers that nobody holds.
  void DropGuesses();

  // Gives the transfer's error, or Cancelled if this thread is interrupted. A
  // transfer that fails is forgotten, so the next Hold tries again.
  absl::Status Wait(Transfer& transfer);

  // Whether the I/O threads have enough queued to stay busy.
  bool HasBacklog() const;

  // For tests. Forgets all that is in memory, and takes other settings. Nothing
  // may be held or read meanwhile.
  void Reset(FetchSettings settings);
  // Waits until no I/O thread has work.
  void WaitUntilIdle();

 private:
  using Lock = std::unique_lock<std::mutex>;

  // These require the mutex.
  bool Cover(const RemoteObjectPtr& object, OffsetRange range,
             absl::FunctionRef<Widened()> widen,
             std::vector<TransferPtr>& held);
  void Enqueue(const RemoteObjectPtr& object, OffsetRange range,
               int64_t needed_ns);
  void LetGo(const std::vector<TransferPtr>& held);
  void Drop(Transfer& transfer);
  void Finish(Transfer& transfer, absl::Status status);
  void UnlockAndStartThreads(Lock& lock);

  void Serve();
  void Carry(Transfer& transfer);
  void StopAtExit();

  absl::Status settings_error_;
  // The settings and `disk_` are read without the lock. Only Reset changes
  // them, while nothing else uses the fetcher.
  FetchSettings settings_;
  // Null if there is no disk cache.
  std::unique_ptr<DiskCache> disk_;
  std::atomic<bool> exiting_ = false;

  mutable std::mutex mutex_;
  // By object, and by the end of their range.
  std::map<std::pair<Stamp, uint64_t>, TransferPtr> transfers_
      ABSL_GUARDED_BY(mutex_);
  // Those that no thread has started.
  std::deque<TransferPtr> queue_ ABSL_GUARDED_BY(mutex_);
  // Those that nobody holds, with the one that was used longest ago in front.
  std::list<Transfer*> idle_ ABSL_GUARDED_BY(mutex_);
  uint64_t idle_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t threads_ ABSL_GUARDED_BY(mutex_) = 0;
  // Those of the threads that have taken a transfer.
  uint64_t busy_threads_ ABSL_GUARDED_BY(mutex_) = 0;
  std::condition_variable no_threads_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_STORE_FETCH_FETCHER_H_
