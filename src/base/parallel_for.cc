#include "src/base/parallel_for.h"

#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "src/base/fork.h"
#include "src/base/interrupt.h"
#include "src/base/machine.h"
#include "src/base/plain_threads.h"
#include "src/base/status.h"
#include "src/base/worker_pool.h"

namespace isofeed::internal {

namespace {

class SharedLoop;

thread_local int parallel_thread_limit = 0;
// The loop of a ParallelForFiles whose body this thread is running, until that
// body first waits for the network.
thread_local SharedLoop* loop_to_widen = nullptr;

// The threads that all loops together have added for their waits.
struct AddedThreads {
  std::atomic<int> count = 0;
};

// The indices of one ParallelFor. A worker that starts late finds nothing left,
// and so never touches the body, which may be gone by then.
class SharedLoop final : public PoolTask,
                         public std::enable_shared_from_this<SharedLoop> {
 public:
  SharedLoop(size_t count, int threads_in_body, bool widens,
             const std::function<absl::Status(size_t)>& body)
      : body_(body),
        threads_in_body_(threads_in_body),
        widens_(widens),
        end_(count) {}

  void Run() override { Help(/*only_while_waiting=*/false); }

  void AddThread() {
    if (const std::lock_guard lock(mutex_); next_ >= end_) return;
    std::atomic<int>& added = PerProcess<AddedThreads>().count;
    const auto start = [&] {
      RunOnPlainThread([self = shared_from_this(), &added] {
        self->Help(/*only_while_waiting=*/true);
        --added;
      });
      return absl::OkStatus();
    };
    if (++added > DefaultRequestsInFlight() || !Guarded(start).ok()) --added;
  }

  absl::Status RunAndWait() {
    RunIndices(/*only_while_waiting=*/false);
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
  void Help(bool only_while_waiting) {
    const InterruptScope scope([this] { return interrupted_.load(); });
    RunIndices(only_while_waiting);
  }

  void RunIndices(bool only_while_waiting) {
    const ThreadLimitScope limit(threads_in_body_);
    std::unique_lock lock(mutex_);
    while (next_ < end_) {
      const size_t index = next_++;
      ++running_;
      lock.unlock();
      absl::Status status = CheckInterrupt();
      SharedLoop* const outer = loop_to_widen;
      if (widens_) loop_to_widen = this;
      if (status.ok()) status = Guarded([&] { return body_(index); });
      const bool waited = loop_to_widen == nullptr;
      if (widens_) loop_to_widen = outer;
      lock.lock();
      --running_;
      if (!status.ok() && index < end_) {
        end_ = index;
        status_ = std::move(status);
      }
      if (only_while_waiting && !waited) break;
    }
    idle_.notify_all();
  }

  const std::function<absl::Status(size_t)>& body_;
  // For loops inside the body, so that all together keep to the limit.
  const int threads_in_body_;
  const bool widens_;
  std::atomic<bool> interrupted_ = false;

  std::mutex mutex_;
  std::condition_variable idle_;
  size_t next_ ABSL_GUARDED_BY(mutex_) = 0;
  // Lowered to the index of the first error.
  size_t end_ ABSL_GUARDED_BY(mutex_);
  int running_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::Status status_ ABSL_GUARDED_BY(mutex_);
};

absl::Status RunLoop(size_t count, bool widens,
                     const std::function<absl::Status(size_t)>& body) {
  if (count == 0) return absl::OkStatus();
  const int limit = ParallelThreads();
  const int threads = static_cast<int>(std::min<size_t>(count, limit));
  const auto loop =
      std::make_shared<SharedLoop>(count, limit / threads, widens, body);
  WorkerPool pool(threads - 1);
  for (int i = 0; i < pool.workers(); ++i) pool.Enqueue(loop);
  return loop->RunAndWait();
}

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
  return RunLoop(count, /*widens=*/false, body);
}

absl::Status ParallelForFiles(size_t count,
                              const std::function<absl::Status(size_t)>& body) {
  return RunLoop(count, /*widens=*/true, body);
}

void NoteWaitForNetwork() {
  if (SharedLoop* loop = std::exchange(loop_to_widen, nullptr))
    loop->AddThread();
}

int DefaultRequestsInFlight() {
  // At 30 ms each, these come near the 5,500 a second that S3 serves for one
  // prefix.
  constexpr rlim_t kMostRequests = 128;
  // Each has a socket, and may have files of the caches open.
  constexpr rlim_t kDescriptorsForEach = 8;
  rlimit descriptors = {};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  return static_cast<int>(std::clamp<rlim_t>(
      descriptors.rlim_cur / kDescriptorsForEach, 1, kMostRequests));
}

}  // namespace isofeed::internal
