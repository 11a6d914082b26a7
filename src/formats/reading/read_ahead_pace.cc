#include "src/formats/reading/read_ahead_pace.h"

#include <sys/resource.h>

#include <algorithm>

#include "src/base/clock.h"

namespace isofeed::internal {

namespace {

int64_t BlocksReadByThread() {
  rusage usage = {};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_inblock;
}

int64_t MajorFaultsOfProcess() {
  rusage usage = {};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_majflt;
}

}  // namespace

ReadAheadPace::ReadAheadPace() : major_faults_(MajorFaultsOfProcess()) {}

bool ReadAheadPace::due() const {
  return CoarseNow() >= next_time_.load(std::memory_order_relaxed);
}

void ReadAheadPace::Run(const std::function<void()>& send_hints) {
  constexpr int64_t kPauseFactor = 200;
  constexpr int64_t kLongestPause = 1'000'000'000;
  const int64_t start = ClockNanoseconds(CLOCK_THREAD_CPUTIME_ID);
  const int64_t blocks = BlocksReadByThread();
  send_hints();
  if (BlocksReadByThread() != blocks) return;
  // Some file systems count no blocks, but their misses show as faults.
  const int64_t faults = MajorFaultsOfProcess();
  if (major_faults_.exchange(faults) != faults) return;
  const int64_t cost = ClockNanoseconds(CLOCK_THREAD_CPUTIME_ID) - start;
  next_time_ = CoarseNow() + std::min(kLongestPause, kPauseFactor * cost);
}

}  // namespace isofeed::internal
