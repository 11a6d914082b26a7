#include "src/cli/progress_bar.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <string>

#include "absl/strings/str_format.h"

namespace isofeed::cli {

ProgressBar::ProgressBar(uint64_t total_steps) : total_steps_(total_steps) {}

ProgressBar::~ProgressBar() {
  if (drawn_at_ > 0) std::fputs("\r\033[K", stderr);
}

bool ProgressBar::IsShown() { return isatty(STDERR_FILENO) != 0; }

void ProgressBar::Update(uint64_t steps, uint64_t elements) {
  constexpr double kRedrawSeconds = 0.1;
  constexpr int kWidth = 30;
  if (!shown_ || seconds() < drawn_at_ + kRedrawSeconds) return;
  drawn_at_ = seconds();
  std::string bar;
  if (total_steps_ > 0) {
    const double done =
        std::min(1.0, static_cast<double>(steps) / total_steps_);
    bar = absl::StrFormat("[%-*s] %3.0f%%  ", kWidth,
                          std::string(static_cast<size_t>(done * kWidth), '='),
                          100 * done);
  }
  absl::FPrintF(stderr, "\r%sstep %d, %.0f elements/s\033[K", bar, steps,
                elements / drawn_at_);
}

}  // namespace isofeed::cli
