#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>

#include "gtest/gtest.h"
#include "src/base/fork.h"
#include "src/base/worker_pool.h"

namespace isofeed::internal {
namespace {

// Each run waits until `size` runs are under way at once.
class Gathering final : public PoolTask {
 public:
  explicit Gathering(int size) : size_(size) {}

  void Run() override {
    std::unique_lock lock(mutex_);
    ++arrived_;
    changed_.notify_all();
    Wait(lock);
  }

  bool Happens() {
    std::unique_lock lock(mutex_);
    return Wait(lock);
  }

 private:
  bool Wait(std::unique_lock<std::mutex>& lock) {
    return changed_.wait_for(lock, std::chrono::seconds(30),
                             [&] { return arrived_ >= size_; });
  }

  const int size_;
  std::mutex mutex_;
  std::condition_variable changed_;
  int arrived_ = 0;
};

bool APoolRunsFourTasksAtOnce() {
  WorkerPool pool(4);
  const auto gathering = std::make_shared<Gathering>(4);
  for (int i = 0; i < 4; ++i) pool.Enqueue(gathering);
  return pool.workers() == 4 && gathering->Happens();
}

template <typename Check>
bool HoldsInAChild(const Check& check) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(check() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

TEST(WorkerPool, HasAllItsThreadsInAChildAndAGrandchild) {
  ASSERT_TRUE(APoolRunsFourTasksAtOnce());
#if defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "ThreadSanitizer allows no threads after a fork";
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
  GTEST_SKIP() << "ThreadSanitizer allows no threads after a fork";
#endif
#endif
  EXPECT_TRUE(HoldsInAChild([] {
    return APoolRunsFourTasksAtOnce() &&
           HoldsInAChild(APoolRunsFourTasksAtOnce);
  }));
}

TEST(PerProcess, GivesAChildALockThatItsParentDoesNotHold) {
  struct Guarded {
    std::mutex mutex;
  };
  Guarded& own = PerProcess<Guarded>();
  EXPECT_EQ(&PerProcess<Guarded>(), &own);
  const std::lock_guard lock(own.mutex);
  EXPECT_TRUE(
      HoldsInAChild([] { return PerProcess<Guarded>().mutex.try_lock(); }));
}

}  // namespace
}  // namespace isofeed::internal
