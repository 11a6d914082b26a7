#include "src/base/worker_pool.h"

#include <algorithm>
#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "oneapi/tbb/global_control.h"
#include "oneapi/tbb/info.h"
#include "oneapi/tbb/task_arena.h"
#include "src/base/fork.h"
#include "src/base/plain_threads.h"

namespace isofeed::internal {

namespace {

// ThreadSanitizer cannot see the ordering inside an uninstrumented oneTBB.
#ifdef ISOFEED_PLAIN_THREADS
constexpr bool kThreadSanitizer = true;
#else
constexpr bool kThreadSanitizer = false;
#endif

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

// Runs one pool's turns on at most `limit` plain threads.
class PlainArena : public std::enable_shared_from_this<PlainArena> {
 public:
  PlainArena(int limit, std::function<void()> turn)
      : limit_(limit), turn_(std::move(turn)) {}

  void AddTurn() {
    std::unique_lock lock(mutex_);
    ++turns_;
    if (threads_ == limit_) return;
    ++threads_;
    lock.unlock();
    RunOnPlainThread([self = shared_from_this()] { self->RunTurns(); });
  }

 private:
  void RunTurns() {
    std::unique_lock lock(mutex_);
    while (turns_ > 0) {
      --turns_;
      lock.unlock();
      turn_();
      lock.lock();
    }
    --threads_;
  }

  const int limit_;
  const std::function<void()> turn_;
  std::mutex mutex_;
  int turns_ ABSL_GUARDED_BY(mutex_) = 0;
  int threads_ ABSL_GUARDED_BY(mutex_) = 0;
};

// Tasks wait here and not inside oneTBB, so that a pool that closes can let go
// of those that never started.
class WaitingTasks {
 public:
  static WaitingTasks& Get() { return PerProcess<WaitingTasks>(); }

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
  std::multimap<uint64_t, std::shared_ptr<PoolTask>> tasks_
      ABSL_GUARDED_BY(mutex_);
};

struct WorkerPool::Impl {
  ~Impl() {
    while (WaitingTasks::Get().Take(id) != nullptr) {
    }
  }

  // What a thread does for each call of Enqueue.
  auto Turn() const {
    return [pool = id] {
      if (const auto next = WaitingTasks::Get().Take(pool)) next->Run();
    };
  }

  static inline std::atomic<uint64_t> next_id = 0;
  const uint64_t id = next_id++;
  std::shared_ptr<tbb::global_control> limit;
  // A pool has one of these two.
  std::optional<tbb::task_arena> arena;
  std::shared_ptr<PlainArena> plain_arena;
};

WorkerPool::WorkerPool(int workers, bool plain_threads) : workers_(workers) {
  const bool forked = fork_generation_ > 0;
  // ThreadSanitizer ends a child of fork that starts a thread.
  if (forked && kThreadSanitizer) workers_ = 0;
  if (workers_ == 0) return;
  impl_ = std::make_unique<Impl>();
  if (!forked) {
    if (workers_ >= tbb::info::default_concurrency())
      impl_->limit = RaiseWorkerLimit();
    const size_t allowed = tbb::global_control::active_value(
        tbb::global_control::max_allowed_parallelism);
    workers_ = std::clamp(static_cast<int>(allowed) - 1, 1, workers_);
  }
  if (plain_threads || forked || kThreadSanitizer) {
    impl_->plain_arena = std::make_shared<PlainArena>(workers_, impl_->Turn());
  } else {
    impl_->arena.emplace(workers_, /*reserved_for_masters=*/0);
    impl_->arena->initialize();
  }
}

WorkerPool::~WorkerPool() {
  // The locks of a parent's pool may be held by threads that are gone.
  if (ForkGeneration() != fork_generation_)
    static_cast<void>(impl_.release());  // NOLINT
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
  if (impl_->arena) {
    impl_->arena->enqueue(impl_->Turn());
  } else {
    impl_->plain_arena->AddTurn();
  }
}

}  // namespace isofeed::internal
