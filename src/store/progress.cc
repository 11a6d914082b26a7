#include "src/store/progress.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "absl/strings/str_format.h"
#include "src/base/log.h"

namespace isofeed::internal {

void Progress::Start(std::string activity, Unit unit, uint64_t total) {
  const std::lock_guard lock(mutex_);
  state_ = {std::move(activity), unit, total, 0};
}

void Progress::Advance(uint64_t amount) {
  const std::lock_guard lock(mutex_);
  state_.done = std::min(state_.total, state_.done + amount);
  const Clock::time_point now = Clock::now();
  if (hidden_ || now < next_report_) return;
  const std::string text =
      state_.unit == Unit::kBytes
          ? absl::StrFormat("%s: %.2f of %.2f GB", state_.activity,
                            state_.done / 1e9, state_.total / 1e9)
          : absl::StrFormat("%s: %d of %d records", state_.activity,
                            state_.done, state_.total);
  // A user who chose a log level gets only the log.
  if (isatty(STDERR_FILENO) != 0 && std::getenv("ISOFEED_LOG") == nullptr) {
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
