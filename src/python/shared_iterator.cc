#include "src/python/shared_iterator.h"

#include <chrono>

#include "absl/cleanup/cleanup.h"
#include "src/base/interrupt.h"
#include "src/base/status.h"

namespace isofeed::python {

namespace {

// The iterator whose ring this thread waits for, if any.
thread_local const SharedIterator* awaited_iterator = nullptr;

}  // namespace

SharedIterator::Lock SharedIterator::Acquire(ForkableMutex& mutex) {
  for (;; CheckSignals()) {
    mutex.RenewAfterFork();
    if (Lock lock(mutex, std::try_to_lock); lock) return lock;
    WithoutGil([&] { const Lock free_again(mutex, kPollTime); });
  }
}

void SharedIterator::CheckNotWaitingOnThisThread() const {
  if (awaited_iterator != this) return;
  Check(internal::Refused(
      "this code has interrupted a wait of the same iterator; set a flag here, "
      "and use the iterator in the loop"));
}

std::optional<uint64_t> SharedIterator::WaitWithoutGil() {
  const Lock lock(ring_mutex_, kPollTime);
  if (!lock) return std::nullopt;
  const absl::Cleanup restore = [outer =
                                     std::exchange(awaited_iterator, this)] {
    awaited_iterator = outer;
  };
  const internal::InterruptScope scope([this] { return closed_.load(); });
  if (!iterator_.Ready(std::chrono::duration<double>(kPollTime).count()))
    return std::nullopt;
  return iterator_.steps();
}

std::optional<uint64_t> SharedIterator::Wait() {
  CheckNotWaitingOnThisThread();
  ring_mutex_.RenewAfterFork();
  // A waiting thread helps to load. Were it the main one, Ctrl-C would be
  // raised inside a map, and become that row's error. The first step may follow
  // a long scan, which should not be lost to an interrupt.
  if (calls_python_ || !has_delivered_) {
    return Interruptibly(
        [self = shared_from_this()] {
          return absl::StatusOr<std::optional<uint64_t>>(
              self->WaitWithoutGil());
        },
        IfAbandoned::kFinish);
  }
  std::optional<uint64_t> steps;
  WatchingSignals([&] { steps = WaitWithoutGil(); });
  return steps;
}

bool SharedIterator::TakeIfReady(absl::FunctionRef<void(Iterator&)> take) {
  if (closed_)
    Check(internal::Refused("the iterator is closed; make a new one"));
  const std::optional<uint64_t> steps = Wait();
  CheckSignals();
  if (!steps || closed_) return false;

  // Another thread, or a handler, may have taken the step since the wait.
  ring_mutex_.RenewAfterFork();
  account_mutex_.RenewAfterFork();
  Lock ring(ring_mutex_, std::try_to_lock);
  if (!ring || iterator_.steps() != *steps) return false;
  const Lock account(account_mutex_, std::try_to_lock);
  if (!account) {
    ring.unlock();
    Acquire(account_mutex_).unlock();
    return false;
  }
  has_delivered_ = true;
  take(iterator_);
  return true;
}

WaitTimes SharedIterator::wait_times() {
  CheckNotWaitingOnThisThread();
  const Lock lock = Acquire(ring_mutex_);
  return iterator_.wait_times();
}

void SharedIterator::Close() {
  closed_ = true;
  ring_mutex_.RenewAfterFork();
  account_mutex_.RenewAfterFork();
  const auto close = [self = shared_from_this()] {
    const std::lock_guard ring(self->ring_mutex_);
    const std::lock_guard account(self->account_mutex_);
    return self->iterator_.Close();
  };
  if (!InsidePythonCall()) return Interruptibly(close, IfAbandoned::kFinish);
  // The garbage collector can get here inside one of this iterator's own maps,
  // and a signal handler inside its wait. Closing would wait for either.
  internal::RunOnPlainThread([close] { close().IgnoreError(); });
}

}  // namespace isofeed::python
