#include "src/base/parallel_for.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <utility>

#include "src/base/interrupt.h"
#include "src/base/machine.h"
#include "src/base/status.h"
#include "src/base/threads.h"

namespace isofeed::internal {

namespace {

thread_local int parallel_thread_limit = 0;

// The indices of one ParallelFor. A worker that starts late finds nothing left,
// and so never touches the body, which may be gone by then.
class SharedLoop final : public PoolTask {
 public:
  SharedLoop(size_t count, int threads_in_body,
             const std::function<absl::Status(size_t)>& body)
      : body_(body), threads_in_body_(threads_in_body), end_(count) {}

  void Run() override {
    const InterruptScope scope([this] { return interrupted_.load(); });
    RunIndices();
  }

  absl::Status RunAndWait() {
    RunIndices();
    std::unique_lock lock(mutex_);
    while (running_ > 0) {
      lock.unlock();
      if (!CheckInterrupt().ok()) interrupted_ = true;
      lock.lock();
      idle_.wait_for(lock, std::chrono::milliseconds(10),
                     [&] { return running_ == 0; });
    }
    return std::move(status_);
  }

 private:
  void RunIndices() {
    const ThreadLimitScope limit(threads_in_body_);
    std::unique_lock lock(mutex_);
    while (next_ < end_) {
      const size_t index = next_++;
      ++running_;
      lock.unlock();
      absl::Status status = CheckInterrupt();
      if (status.ok()) status = Guarded([&] { return body_(index); });
      lock.lock();
      --running_;
      if (!status.ok() && index < end_) {
        end_ = index;
        status_ = std::move(status);
      }
    }
    idle_.notify_all();
  }

  const std::function<absl::Status(size_t)>& body_;
  // For loops inside the body, so that all together keep to the limit.
  const int threads_in_body_;
  std::atomic<bool> interrupted_ = false;

  std::mutex mutex_;
  std::condition_variable idle_;
  size_t next_ = 0;
  size_t end_;  // Lowered to the index of the first error.
  int running_ = 0;
  absl::Status status_;
};

}  // namespace

ThreadLimitScope::ThreadLimitScope(int threads)
    : outer_limit_(parallel_thread_limit) {
  if (threads > 0) parallel_thread_limit = threads;
}

ThreadLimitScope::~ThreadLimitScope() { parallel_thread_limit = outer_limit_; }

int ParallelThreads() {
  return parallel_thread_limit > 0 ? parallel_thread_limit : AvailableCores();
}

absl::Status ParallelFor(size_t count,
                         const std::function<absl::Status(size_t)>& body) {
  if (count == 0) return absl::OkStatus();
  const int limit = ParallelThreads();
  const int threads = static_cast<int>(std::min<size_t>(count, limit));
  const auto loop = std::make_shared<SharedLoop>(count, limit / threads, body);
  WorkerPool pool(threads - 1);
  for (int i = 0; i < pool.workers(); ++i) pool.Enqueue(loop);
  return loop->RunAndWait();
}

}  // namespace isofeed::internal
