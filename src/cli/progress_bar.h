#ifndef ISOFEED_SRC_CLI_PROGRESS_BAR_H_
#define ISOFEED_SRC_CLI_PROGRESS_BAR_H_

#include <chrono>
#include <cstdint>

namespace isofeed::cli {

// One line on standard error, if that is a terminal. It goes when this does.
class ProgressBar {
 public:
  // `total_steps` is 0 if unknown.
  explicit ProgressBar(uint64_t total_steps);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  static bool IsShown();

  void Update(uint64_t steps, uint64_t elements);
  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() -
                                         start_)
        .count();
  }

 private:
  uint64_t total_steps_;
  bool shown_ = IsShown();
  std::chrono::steady_clock::time_point start_ =
      std::chrono::steady_clock::now();
  double drawn_at_ = 0;
};

}  // namespace isofeed::cli

#endif  // ISOFEED_SRC_CLI_PROGRESS_BAR_H_
