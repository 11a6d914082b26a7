#ifndef ISOFEED_SRC_BASE_WORKER_POOL_H_
#define ISOFEED_SRC_BASE_WORKER_POOL_H_

#include <memory>
#include <mutex>

#include "src/base/fork.h"

namespace isofeed::internal {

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

#endif  // ISOFEED_SRC_BASE_WORKER_POOL_H_
