#include "src/store/progress.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>

#include "absl/strings/str_format.h"
#include "src/base/log.h"

namespace isofeed::internal {

Progress::~Progress() {
  if (drawn_) std::fputs("\r\033[K", stderr);
}

void Progress::Start(const char* activity, uint64_t total_bytes) {
  const std::lock_guard lock(mutex_);
  activity_ = activity;
  total_ = total_bytes;
  done_ = 0;
}

void Progress::Advance(uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  done_ = std::min(total_, done_ + bytes);
  const Clock::time_point now = Clock::now();
  if (now < next_report_) return;
  const std::string text = absl::StrFormat("%s: %.2f of %.2f GB", activity_,
                                           done_ / 1e9, total_ / 1e9);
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

}  // namespace isofeed::internal
