#ifndef ISOFEED_SRC_PYTHON_SHARED_ITERATOR_H_
#define ISOFEED_SRC_PYTHON_SHARED_ITERATOR_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "absl/functional/function_ref.h"
#include "isofeed/pipeline/iterator.h"
#include "src/base/fork.h"
#include "src/python/interpreter.h"

namespace isofeed::python {

// A mutex that a child of fork does not find locked.
class ForkableMutex : public std::timed_mutex {
 public:
  // Call it with the GIL, before the mutex is used.
  void RenewAfterFork() {
    if (fork_generation_ != internal::ForkGeneration()) std::construct_at(this);
  }

 private:
  int fork_generation_ = internal::ForkGeneration();
};

// An Iterator that Python's threads and signal handlers share. Call its methods
// with the GIL. They never wait with it, because the workers may need it, and a
// signal handler that raises ends any wait.
class SharedIterator : public std::enable_shared_from_this<SharedIterator> {
 public:
  SharedIterator(Iterator iterator, bool calls_python)
      : iterator_(std::move(iterator)), calls_python_(calls_python) {}

  // The batches in each step.
  size_t replicas() const { return replicas_; }

  // Waits a while for the next step. If it is ready, this runs the signal
  // handlers, then calls `take`, and returns true. It keeps the GIL from the
  // handlers on, so `take` can call Next and reach the caller before any other
  // Python code runs.
  bool TakeIfReady(absl::FunctionRef<void(Iterator&)> take);

  // Calls a method that is quick, and that only reads the account of what has
  // been delivered.
  template <typename Method>
  auto Ask(const Method& method) {
    const Lock lock = Acquire(account_mutex_);
    return method(iterator_);
  }

  // The same on another thread, for a method that returns a status and may take
  // long.
  template <typename Method>
  auto AskInterruptibly(Method method) {
    account_mutex_.RenewAfterFork();
    return Interruptibly(
        [self = shared_from_this(), method = std::move(method)] {
          const std::lock_guard lock(self->account_mutex_);
          return method(self->iterator_);
        });
  }

  WaitTimes wait_times();
  // If the run has `failed`, its recording is left incomplete.
  void Close(bool failed = false);

  // Ends a wait that has been left running on another thread.
  void RefuseMoreSteps() { closed_ = true; }

 private:
  using Lock = std::unique_lock<std::timed_mutex>;

  static Lock Acquire(ForkableMutex& mutex);
  // These return the number of steps delivered, if the next one is ready.
  std::optional<uint64_t> Wait();
  std::optional<uint64_t> WaitWithoutGil();

  Iterator iterator_;
  const size_t replicas_ = iterator_.replica_tallies().size();
  const bool calls_python_;
  std::atomic<bool> closed_ = false;

  // A wait takes only the first, and a checkpoint only the second, so a signal
  // handler can save during a wait. Next and Close take both, in this order.
  ForkableMutex ring_mutex_;
  ForkableMutex account_mutex_;
};

}  // namespace isofeed::python

#endif  // ISOFEED_SRC_PYTHON_SHARED_ITERATOR_H_
