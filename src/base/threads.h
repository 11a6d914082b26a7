#ifndef ISOFEED_SRC_BASE_THREADS_H_
#define ISOFEED_SRC_BASE_THREADS_H_

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>

namespace isofeed::internal {

// Grows in each child of fork, where the parent's threads no longer exist.
int ForkGeneration();

// This process's own T, which is made on first use and never destroyed. A child
// of fork gets a new one, because the parent's may be locked by a thread that
// the child does not have.
template <typename T>
T& PerProcess() {
  struct Entry {
    int generation = ForkGeneration();
    T value = {};
  };
  static std::atomic<Entry*> current = nullptr;
  Entry* entry = current.load(std::memory_order_acquire);
  while (entry == nullptr || entry->generation != ForkGeneration()) {
    auto made = std::make_unique<Entry>();
    if (current.compare_exchange_strong(entry, made.get()))
      entry = made.release();
  }
  return entry->value;
}

// Starts `work` at once on another thread, which is not oneTBB's. Threads are
// kept and used again. `work` must not throw.
void RunOnPlainThread(std::function<void()> work);

class PoolTask {
 public:
  virtual ~PoolTask() = default;
  virtual void Run() = 0;
};

// A oneTBB arena of the library's own. oneTBB does not survive fork, so in a
// child the pool runs its tasks on plain threads.
class WorkerPool {
 public:
  explicit WorkerPool(int workers);
  ~WorkerPool();

  // The most tasks that run at once. It may be lower than was asked for.
  int workers() const { return workers_; }

  // The task may run on after the pool is gone, so it must own what it uses. If
  // it has not started by then, it never does. Requires workers() > 0.
  void Enqueue(std::shared_ptr<PoolTask> task);

  // Lets go of oneTBB now, and drops the tasks enqueued from here on. A pool
  // that a task may destroy needs this first: that task can end while the
  // process exits, when oneTBB's own state is gone.
  void Close();

 private:
  struct Impl;
  const int fork_generation_ = ForkGeneration();
  int workers_;
  std::mutex mutex_;
  std::unique_ptr<Impl> impl_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_BASE_THREADS_H_
