#ifndef ISOFEED_SRC_STORE_POSIX_DESCRIPTOR_POOL_H_
#define ISOFEED_SRC_STORE_POSIX_DESCRIPTOR_POOL_H_

#include <atomic>
#include <cstdint>
#include <list>
#include <optional>
#include <string>

#include "src/base/descriptor.h"

namespace isofeed::internal {

// open(2) with O_CLOEXEC. If the process is out of descriptors, it closes the
// idle pooled ones and tries again. Holds -1 on failure, with errno set.
OwnedDescriptor OpenMakingRoom(const std::string& path, int flags);

// A descriptor that may be closed whenever it is idle, so that all datasets
// together hold at most a quarter of the process's limit. Thread-safe, and
// free of locks while the descriptor stays open.
class PooledFd {
 public:
  PooledFd() = default;
  PooledFd(const PooledFd&) = delete;
  PooledFd& operator=(const PooledFd&) = delete;
  ~PooledFd() { Close(); }

  // The descriptor, or -1 if it is closed. On success, call Unpin when done.
  int Pin();
  // Takes a newly opened descriptor, and returns a pinned one.
  int AdoptAndPin(OwnedDescriptor fd);
  void Unpin() { state_.fetch_sub(kOnePin, std::memory_order_release); }

  // Does nothing while it is pinned.
  void Close();

 private:
  friend class DescriptorPool;
  static constexpr uint64_t kOnePin = uint64_t{1} << 32;

  // Pins in the high half, and the descriptor plus one in the low half.
  std::atomic<uint64_t> state_{0};
  std::optional<std::list<PooledFd*>::iterator> place_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_STORE_POSIX_DESCRIPTOR_POOL_H_
