#ifndef ISOFEED_SRC_BASE_WORKER_POOL_H_
#define ISOFEED_SRC_BASE_WORKER_POOL_H_

#include <memory>
#include <mutex>

#include "absl/base/thread_annotations.h"
#include "src/base/fork.h"

namespace isofeed::internal {

class PoolTask {
 public:
  virtual ~PoolTask() = default;
  virtual void Run() = 0;
};

// Runs tasks on worker threads, in a oneTBB arena of the library's own. oneTBB
// does not survive fork, so in a child the pool uses RunOnPlainThread.
class WorkerPool {
 public:
  // oneTBB starts no task while the program keeps all its workers busy. A
  // caller that cannot do the work itself then asks for `plain_threads`.
  explicit WorkerPool(int workers, bool plain_threads = false);
  ~WorkerPool();

  // The most tasks that run at once. It may be lower than was asked for.
  int workers() const { return workers_; }

  // Has a worker call task->Run() once. The task may still be running after the
  // pool is gone, so it must own what it uses. If it has not started by then,
  // it never does. Requires workers() > 0.
  void Enqueue(std::shared_ptr<PoolTask> task);

  // Releases the oneTBB arena now. Tasks that have not started never do, and
  // later ones are dropped. If a task may hold the last reference to the pool,
  // call this first: that task could end while the process exits, when oneTBB's
  // own state is gone and the arena can no longer be released.
  void Close();

 private:
  struct Impl;
  const int fork_generation_ = ForkGeneration();
  int workers_;
  std::mutex mutex_;
  // Null if there are no workers, and after Close.
  std::unique_ptr<Impl> impl_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_BASE_WORKER_POOL_H_
