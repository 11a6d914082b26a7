#ifndef ISOFEED_SRC_STORE_PROGRESS_H_
#define ISOFEED_SRC_STORE_PROGRESS_H_

#include <chrono>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string>

#include "absl/base/thread_annotations.h"

namespace isofeed::internal {

// How far the current pass over the data has come. Once a pass has taken a
// second, it shows on one line of a terminal, or else in the log. Thread-safe.
class Progress {
 public:
  enum class Unit { kBytes, kRecords };
  struct State {
    // Such as "indexing".
    std::string activity = "reading";
    Unit unit = Unit::kBytes;
    uint64_t total = 0;
    uint64_t done = 0;

    const char* unit_name() const {
      return unit == Unit::kBytes ? "bytes" : "records";
    }
  };

  // From now on, all progress that is not hidden goes to `listener`, and is not
  // shown. An empty one restores the showing.
  using Listener = std::function<void(const State&)>;
  static void ReplaceListener(Listener listener);

  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { Hide(); }

  void Start(std::string activity, Unit unit, uint64_t total);
  void Advance(uint64_t amount);
  State state() const;

  // Clears its line, and shows nothing from now on.
  void Hide();

 private:
  using Clock = std::chrono::steady_clock;

  // Both need the lock. TellListener returns false if there is no listener.
  bool TellListener(Clock::time_point now, bool just_finished);
  void Show(Clock::time_point now);

  mutable std::mutex mutex_;
  Clock::time_point next_call_ ABSL_GUARDED_BY(mutex_);
  State state_ ABSL_GUARDED_BY(mutex_);
  Clock::time_point next_report_ ABSL_GUARDED_BY(mutex_) =
      Clock::now() + std::chrono::seconds(1);
  bool drawn_ ABSL_GUARDED_BY(mutex_) = false;
  bool hidden_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_STORE_PROGRESS_H_
