#include "src/base/threads.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <fstream>
#include <map>
#include <mutex>
#include <optional>
#include <sstream>
#include <thread>

#include "absl/strings/str_split.h"
#include "oneapi/tbb/global_control.h"
#include "oneapi/tbb/info.h"
#include "oneapi/tbb/task_arena.h"
#include "src/base/status.h"

namespace isofeed::internal {

namespace {

std::atomic<int> fork_generation{0};

// The quota of one cgroup folder, in either version of the interface.
int FolderCores(const std::string& folder) {
  int64_t quota = 0;
  int64_t period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return 0;
  return static_cast<int>((quota + period - 1) / period);
}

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

// A worker that starts late finds nothing left, and never touches the body.
class SharedLoop final : public PoolTask {
 public:
  SharedLoop(size_t count, const std::function<absl::Status(size_t)>& body)
      : body_(body), end_(count) {}

  void Run() override {
    std::unique_lock lock(mutex_);
    while (next_ < end_) {
      const size_t index = next_++;
      ++running_;
      lock.unlock();
      absl::Status status = Guarded([&] { return body_(index); });
      lock.lock();
      --running_;
      if (!status.ok() && index < end_) {
        end_ = index;
        status_ = std::move(status);
      }
    }
    idle_.notify_all();
  }

  absl::Status Wait() {
    std::unique_lock lock(mutex_);
    idle_.wait(lock, [&] { return running_ == 0; });
    return std::move(status_);
  }

 private:
  const std::function<absl::Status(size_t)>& body_;
  std::mutex mutex_;
  std::condition_variable idle_;
  size_t next_ = 0;
  size_t end_;  // Lowered to the index of the first error.
  int running_ = 0;
  absl::Status status_;
};

}  // namespace

int CgroupCores(const std::string& root, const std::string& membership) {
  int cores = 0;
  for (const absl::string_view line : absl::StrSplit(membership, '\n')) {
    const std::vector<std::string> fields =
        absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    const std::vector<std::string> controllers = absl::StrSplit(fields[1], ',');
    if (!fields[1].empty() &&
        std::count(controllers.begin(), controllers.end(), "cpu") == 0)
      continue;
    // Every ancestor's quota binds too.
    for (std::string path = fields[2];; path.resize(path.rfind('/'))) {
      const int quota = FolderCores(absl::StrCat(root, "/", fields[1], path));
      if (quota > 0 && (cores == 0 || quota < cores)) cores = quota;
      if (path.find('/') == std::string::npos) break;
    }
  }
  return cores;
}

int AvailableCores() {
  static const int quota = [] {
    std::ostringstream membership;
    membership << std::ifstream("/proc/self/cgroup").rdbuf();
    return CgroupCores("/sys/fs/cgroup", membership.str());
  }();
  cpu_set_t set;
  const int cores = sched_getaffinity(0, sizeof(set), &set) == 0
                        ? CPU_COUNT(&set)
                        : static_cast<int>(std::thread::hardware_concurrency());
  return std::max(1, quota > 0 ? std::min(cores, quota) : cores);
}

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

absl::Status ParallelFor(size_t count,
                         const std::function<absl::Status(size_t)>& body) {
  const auto loop = std::make_shared<SharedLoop>(count, body);
  WorkerPool pool(
      count < 2
          ? 0
          : static_cast<int>(std::min<size_t>(count, AvailableCores())) - 1);
  for (int i = 0; i < pool.workers(); ++i) pool.Enqueue(loop);
  loop->Run();
  return loop->Wait();
}

}  // namespace isofeed::internal
