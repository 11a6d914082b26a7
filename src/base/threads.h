#ifndef ISOFEED_SRC_BASE_THREADS_H_
#define ISOFEED_SRC_BASE_THREADS_H_

#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "absl/status/status.h"

namespace isofeed::internal {

// The cores that this process may use, by its affinity and its cgroup's quota.
int AvailableCores();

// The quota in cores, rounded up, that the cgroup files under `root` give to a
// process whose /proc/self/cgroup reads `membership`. 0 if there is none.
int CgroupCores(const std::string& root, const std::string& membership);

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

// Runs body(0) to body(count - 1) on the available cores, and returns the error
// with the lowest index. For start-up work, such as building an index.
absl::Status ParallelFor(size_t count,
                         const std::function<absl::Status(size_t)>& body);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_BASE_THREADS_H_
