#include "src/base/threads.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <thread>

#include "oneapi/tbb/global_control.h"
#include "oneapi/tbb/info.h"
#include "oneapi/tbb/task_arena.h"

namespace isofeed::internal {

namespace {

std::atomic<int> fork_generation{0};

// By default oneTBB starts one worker fewer than there are cores. Sources that
// wait on storage want more. A lower limit set by the program still wins.
std::shared_ptr<tbb::global_control> RaiseWorkerLimit() {
  constexpr size_t kThreadLimit = 257;
  static auto& mutex = *new std::mutex;
  static auto& shared = *new std::weak_ptr<tbb::global_control>;
  const std::lock_guard lock(mutex);
  auto control = shared.lock();
  if (control == nullptr) {
    control = std::make_shared<tbb::global_control>(
        tbb::global_control::max_allowed_parallelism, kThreadLimit);
    shared = control;
  }
  return control;
}

}  // namespace

int ForkGeneration() {
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { ++fork_generation; });
  return fork_generation.load(std::memory_order_relaxed);
}

// Tasks wait here and not inside oneTBB, so that a pool that closes can let go
// of those that never started.
class WaitingTasks {
 public:
  static WaitingTasks& Get() {
    static auto& tasks = *new WaitingTasks;
    return tasks;
  }

  void Add(uint64_t pool, std::shared_ptr<PoolTask> task) {
    const std::lock_guard lock(mutex_);
    tasks_.emplace(pool, std::move(task));
  }

  // Null if the pool has none.
  std::shared_ptr<PoolTask> Take(uint64_t pool) {
    const std::lock_guard lock(mutex_);
    const auto node = tasks_.extract(pool);
    return node.empty() ? nullptr : std::move(node.mapped());
  }

 private:
  std::mutex mutex_;
  std::multimap<uint64_t, std::shared_ptr<PoolTask>> tasks_;
};

struct WorkerPool::Impl {
  ~Impl() {
    while (WaitingTasks::Get().Take(id) != nullptr) {
    }
  }

  static inline std::atomic<uint64_t> next_id = 0;
  const uint64_t id = next_id++;
  std::shared_ptr<tbb::global_control> limit;
  std::optional<tbb::task_arena> arena;
};

WorkerPool::WorkerPool(int workers)
    : workers_(ForkGeneration() == 0 ? workers : 0) {
  if (workers_ == 0) return;
  impl_ = std::make_unique<Impl>();
  if (workers_ >= tbb::info::default_concurrency())
    impl_->limit = RaiseWorkerLimit();
  const size_t allowed = tbb::global_control::active_value(
      tbb::global_control::max_allowed_parallelism);
  workers_ = std::clamp(static_cast<int>(allowed) - 1, 1, workers_);
  impl_->arena.emplace(workers_, /*reserved_for_masters=*/0);
  impl_->arena->initialize();
}

WorkerPool::~WorkerPool() {
  // In a forked child, oneTBB's locks may be held by threads that are gone.
  if (ForkGeneration() != 0) static_cast<void>(impl_.release());  // NOLINT
}

void WorkerPool::Close() {
  std::unique_lock lock(mutex_);
  const std::unique_ptr<Impl> closed = std::move(impl_);
  lock.unlock();
}

void WorkerPool::Enqueue(std::shared_ptr<PoolTask> task) {
  const std::lock_guard lock(mutex_);
  if (impl_ == nullptr) return;
  WaitingTasks::Get().Add(impl_->id, std::move(task));
  auto run = [id = impl_->id] {
    if (const auto next = WaitingTasks::Get().Take(id)) next->Run();
  };
#ifdef ISOFEED_PLAIN_THREADS
  // ThreadSanitizer cannot see the ordering inside an uninstrumented oneTBB.
  std::thread(run).detach();
#else
  impl_->arena->enqueue(run);
#endif
}

}  // namespace isofeed::internal
