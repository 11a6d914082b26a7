#ifndef ISOFEED_SRC_BASE_THREADS_H_
#define ISOFEED_SRC_BASE_THREADS_H_

#include <memory>
#include <mutex>

namespace isofeed::internal {

// Grows in each child of fork, where the parent's threads no longer exist.
int ForkGeneration();

class PoolTask {
 public:
  virtual ~PoolTask() = default;
  virtual void Run() = 0;
};

// A oneTBB arena of the library's own.
class WorkerPool {
 public:
  explicit WorkerPool(int workers);
  ~WorkerPool();

  // 0 in a child that was forked after oneTBB started its threads.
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
  int workers_;
  std::mutex mutex_;
  std::unique_ptr<Impl> impl_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_BASE_THREADS_H_
