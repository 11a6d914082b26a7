#include "src/base/plain_threads.h"

#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "src/base/fork.h"

namespace isofeed::internal {

namespace {

class PlainThreads {
 public:
  void Start(std::function<void()> work) {
    std::unique_lock lock(mutex_);
    if (idle_.empty()) {
      lock.unlock();
      std::thread(&PlainThreads::Serve, this, std::move(work)).detach();
      return;
    }
    // The thread that ran last has the warmest cache.
    Inbox* const inbox = idle_.back();
    idle_.pop_back();
    inbox->work = std::move(work);
    lock.unlock();
    inbox->filled.notify_one();
  }

 private:
  struct Inbox {
    std::function<void()> work;
    std::condition_variable filled;
  };

  [[noreturn]] void Serve(std::function<void()> work) {
    Inbox inbox;
    while (true) {
      work();
      work = nullptr;
      std::unique_lock lock(mutex_);
      idle_.push_back(&inbox);
      inbox.filled.wait(lock, [&] { return inbox.work != nullptr; });
      work.swap(inbox.work);
    }
  }

  std::mutex mutex_;
  std::vector<Inbox*> idle_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

void RunOnPlainThread(std::function<void()> work) {
  PerProcess<PlainThreads>().Start(std::move(work));
}

}  // namespace isofeed::internal
