#ifndef ISOFEED_SRC_BASE_CLOCK_H_
#define ISOFEED_SRC_BASE_CLOCK_H_

#include <cstdint>
#include <ctime>

namespace isofeed::internal {

inline int64_t NanosecondsOf(const timespec& time) {
  return static_cast<int64_t>(
      static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec);
}

inline int64_t ClockNanoseconds(clockid_t clock = CLOCK_MONOTONIC) {
  timespec now = {};
  clock_gettime(clock, &now);
  return NanosecondsOf(now);
}

// Good to a few milliseconds, and cheap enough for an inner loop.
inline int64_t CoarseNow() { return ClockNanoseconds(CLOCK_MONOTONIC_COARSE); }

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_BASE_CLOCK_H_
