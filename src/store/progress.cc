#include "src/store/progress.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "absl/strings/str_format.h"
#include "src/base/fork.h"
#include "src/base/log.h"

namespace isofeed::internal {

namespace {

struct ListenerLock : std::mutex {};

// A child of fork keeps the listener, but gets a new lock to guard it.
Progress::Listener& ProgressListener() {
  static auto* const listener = new Progress::Listener;
  return *listener;
}

}  // namespace

void Progress::ReplaceListener(Listener listener) {
  const std::lock_guard lock(PerProcess<ListenerLock>());
  ProgressListener().swap(listener);
}

void Progress::Start(std::string activity, Unit unit, uint64_t total) {
  const std::lock_guard lock(mutex_);
  state_ = {std::move(activity), unit, total, 0};
}

void Progress::Advance(uint64_t amount) {
  const std::lock_guard lock(mutex_);
  const bool was_running = state_.done < state_.total;
  state_.done = std::min(state_.total, state_.done + amount);
  const Clock::time_point now = Clock::now();
  if (hidden_ || TellListener(now, was_running && state_.done == state_.total))
    return;
  if (now >= next_report_) Show(now);
}

bool Progress::TellListener(Clock::time_point now, bool just_finished) {
  const std::lock_guard lock(PerProcess<ListenerLock>());
  if (!ProgressListener()) return false;
  if (just_finished || now >= next_call_) {
    ProgressListener()(state_);
    next_call_ = now + std::chrono::milliseconds(200);
  }
  return true;
}

void Progress::Show(Clock::time_point now) {
  const std::string text =
      state_.unit == Unit::kBytes
          ? absl::StrFormat("%s: %.2f of %.2f GB", state_.activity,
                            state_.done / 1e9, state_.total / 1e9)
          : absl::StrFormat("%s: %d of %d records", state_.activity,
                            state_.done, state_.total);
  // A user who chose a log level or a sink gets only the log.
  if (isatty(STDERR_FILENO) != 0 && !HasLogSink() &&
      std::getenv("ISOFEED_LOG") == nullptr) {
    std::fprintf(stderr, "\risofeed: %s\033[K", text.c_str());
    drawn_ = true;
    next_report_ = now + std::chrono::milliseconds(200);
  } else {
    LogInfo(text);
    next_report_ = now + std::chrono::seconds(5);
  }
}

Progress::State Progress::state() const {
  const std::lock_guard lock(mutex_);
  return state_;
}

void Progress::Hide() {
  const std::lock_guard lock(mutex_);
  hidden_ = true;
  if (std::exchange(drawn_, false)) std::fputs("\r\033[K", stderr);
}

}  // namespace isofeed::internal
