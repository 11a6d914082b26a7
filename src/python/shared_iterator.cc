#include "src/python/shared_iterator.h"

#include <chrono>

#include "src/base/interrupt.h"
#include "src/base/plain_threads.h"
#include "src/base/status.h"

namespace isofeed::python {

SharedIterator::Lock SharedIterator::Acquire(ForkableMutex& mutex) {
  for (;; CheckSignals()) {
    mutex.RenewAfterFork();
    if (Lock lock(mutex, std::try_to_lock); lock) return lock;
    WithoutGil([&] { const Lock free_again(mutex, kPollTime); });
  }
}

std::optional<uint64_t> SharedIterator::WaitWithoutGil() {
  const Lock lock(ring_mutex_, kPollTime);
  if (!lock) return std::nullopt;
  const internal::InterruptScope scope([this] { return closed_.load(); });
  if (!iterator_.Ready(std::chrono::duration<double>(kPollTime).count()))
    return std::nullopt;
  return iterator_.steps();
}

std::optional<uint64_t> SharedIterator::Wait() {
  ring_mutex_.RenewAfterFork();
  // A waiting thread helps to load. Were it the main one, Ctrl-C would be
  // raised inside a map, and become that row's error.
  if (calls_python_) {
    return Interruptibly(
        [self = shared_from_this()] {
          return absl::StatusOr<std::optional<uint64_t>>(
              self->WaitWithoutGil());
        },
        IfAbandoned::kFinish);
  }
  std::optional<uint64_t> steps;
  WithoutGil([&] { steps = WaitWithoutGil(); });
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
  take(iterator_);
  return true;
}

WaitTimes SharedIterator::wait_times() {
  const Lock lock = Acquire(ring_mutex_);
  return iterator_.wait_times();
}

void SharedIterator::Close(bool failed) {
  closed_ = true;
  ring_mutex_.RenewAfterFork();
  account_mutex_.RenewAfterFork();
  const auto close = [self = shared_from_this(), failed] {
    const std::lock_guard ring(self->ring_mutex_);
    const std::lock_guard account(self->account_mutex_);
    if (!failed) return self->iterator_.Close();
    self->iterator_.Abandon();
    return absl::OkStatus();
  };
  if (!InsidePythonCall()) return Interruptibly(close, IfAbandoned::kFinish);
  // The garbage collector can get here inside one of this iterator's own maps,
  // which closing would wait for.
  internal::RunOnPlainThread([close] { close().IgnoreError(); });
}

}  // namespace isofeed::python
