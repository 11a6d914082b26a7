#include "src/store/posix/descriptor_pool.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <mutex>

#include "absl/base/thread_annotations.h"

namespace isofeed::internal {

// The open descriptors, oldest first.
class DescriptorPool {
 public:
  static DescriptorPool& Get() {
    static DescriptorPool* const pool = [] {
      const auto unlock = [] { Get().mutex.unlock(); };
      pthread_atfork([] { Get().mutex.lock(); }, unlock, unlock);
      return new DescriptorPool;
    }();
    return *pool;
  }

  static size_t Capacity() {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    return std::clamp<rlim_t>(limit.rlim_cur / 4, 1, 16384);
  }

  // These require the mutex.
  void Add(PooledFd& fd) { fd.place_ = open_.insert(open_.end(), &fd); }

  void CloseIfIdle(PooledFd& fd) {
    uint64_t state = fd.state_.load(std::memory_order_relaxed);
    if (!fd.place_.has_value() || state >= PooledFd::kOnePin ||
        !fd.state_.compare_exchange_strong(state, 0)) {
      return;
    }
    close(static_cast<int>(state) - 1);
    open_.erase(*fd.place_);
    fd.place_.reset();
  }

  void ShrinkTo(size_t count) {
    for (auto it = open_.begin(); it != open_.end() && open_.size() > count;) {
      CloseIfIdle(**it++);
    }
  }

  std::mutex mutex;

 private:
  std::list<PooledFd*> open_ ABSL_GUARDED_BY(mutex);
};

OwnedDescriptor OpenMakingRoom(const std::string& path, int flags) {
  const auto attempt = [&] {
    int fd = -1;
    do {
      fd = open(path.c_str(), flags | O_CLOEXEC, 0666);
    } while (fd < 0 && errno == EINTR);
    return fd;
  };
  const int fd = attempt();
  if (fd >= 0 || (errno != EMFILE && errno != ENFILE))
    return OwnedDescriptor(fd);
  DescriptorPool& pool = DescriptorPool::Get();
  const std::lock_guard lock(pool.mutex);
  pool.ShrinkTo(0);
  return OwnedDescriptor(attempt());
}

int PooledFd::Pin() {
  uint64_t state = state_.load(std::memory_order_relaxed);
  while (state != 0) {
    if (state_.compare_exchange_weak(state, state + kOnePin,
                                     std::memory_order_acquire)) {
      return static_cast<int>(state % kOnePin) - 1;
    }
  }
  return -1;
}

int PooledFd::AdoptAndPin(OwnedDescriptor fd) {
  const size_t capacity = DescriptorPool::Capacity();
  DescriptorPool& pool = DescriptorPool::Get();
  const std::lock_guard lock(pool.mutex);
  if (const int raced = Pin(); raced >= 0) return raced;
  pool.ShrinkTo(capacity - 1);
  pool.Add(*this);
  state_.store(kOnePin + fd.get() + 1, std::memory_order_release);
  return fd.Release();
}

void PooledFd::Close() {
  DescriptorPool& pool = DescriptorPool::Get();
  const std::lock_guard lock(pool.mutex);
  pool.CloseIfIdle(*this);
}

}  // namespace isofeed::internal
