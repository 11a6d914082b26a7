// Measures how long each stage takes, for runs that ask.

#ifndef ISOFEED_SRC_LOAD_STAGE_CLOCK_H_
#define ISOFEED_SRC_LOAD_STAGE_CLOCK_H_

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "src/load/loader.h"

namespace isofeed::internal {

// The nanoseconds that all of a run's threads have spent, by stage.
// Thread-safe.
class StageTotals {
 public:
  using Times = std::vector<std::pair<std::string, int64_t>>;

  void Add(std::string_view stage, int64_t nanoseconds);
  // In the order in which the stages were first added.
  Times Read() const;

 private:
  mutable std::mutex mutex_;
  Times times_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, size_t, std::less<>> places_ ABSL_GUARDED_BY(mutex_);
};

// Adds the time of its own life to a stage, less that of the timers which this
// thread starts meanwhile. It does nothing if `totals` is null.
class StageTimer {
 public:
  StageTimer(StageTotals* totals, std::string_view stage)
      : totals_(totals), stage_(stage) {
    if (totals_ != nullptr) Start();
  }
  StageTimer(const StageTimer&) = delete;
  StageTimer& operator=(const StageTimer&) = delete;
  ~StageTimer() {
    if (totals_ != nullptr) Stop();
  }

 private:
  void Start();
  void Stop();

  StageTotals* totals_;
  std::string_view stage_;
  StageTimer* outer_ = nullptr;
  int64_t started_ = 0;
  int64_t inner_nanoseconds_ = 0;
};

// The same as `loader`, but its time counts for `stage` in a load that has
// LoadSetting::stage_totals.
LoaderPtr MakeTimedLoader(LoaderPtr loader, std::string stage);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_LOAD_STAGE_CLOCK_H_
