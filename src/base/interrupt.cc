#include "src/base/interrupt.h"

#include <utility>

#include "src/base/clock.h"

namespace isofeed::internal {

namespace {

thread_local InterruptScope* innermost_interrupt_scope = nullptr;

}  // namespace

InterruptScope::InterruptScope(std::function<bool()> should_stop)
    : should_stop_(std::move(should_stop)),
      outer_(std::exchange(innermost_interrupt_scope, this)) {}

InterruptScope::~InterruptScope() { innermost_interrupt_scope = outer_; }

bool InterruptScope::Stopped() {
  constexpr int64_t kInterval = 10'000'000;
  if (const int64_t now = CoarseNow(); !stopped_ && now >= next_question_) {
    next_question_ = now + kInterval;
    stopped_ = should_stop_();
  }
  return stopped_;
}

absl::Status CheckInterrupt() {
  for (InterruptScope* scope = innermost_interrupt_scope; scope != nullptr;
       scope = scope->outer_) {
    if (scope->Stopped()) return absl::CancelledError("it was cancelled");
  }
  return absl::OkStatus();
}

}  // namespace isofeed::internal
