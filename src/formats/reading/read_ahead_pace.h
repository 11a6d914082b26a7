#ifndef ISOFEED_SRC_FORMATS_READING_READ_AHEAD_PACE_H_
#define ISOFEED_SRC_FORMATS_READING_READ_AHEAD_PACE_H_

#include <atomic>
#include <cstdint>
#include <functional>

namespace isofeed::internal {

// Decides when hinting at records ahead of time is worth its cost. A hint costs
// more than reading a record that is in the page cache already. So when a
// batch's hints start no I/O, hinting pauses for a multiple of the time that
// they took. Thread-safe.
class ReadAheadPace {
 public:
  ReadAheadPace();

  // Whether hints should be sent now, because no pause is under way.
  bool due() const;

  // Calls `send_hints`, and starts a pause if there is no sign of I/O.
  void Run(const std::function<void()>& send_hints);

 private:
  std::atomic<int64_t> next_time_ = 0;
  std::atomic<int64_t> major_faults_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_READING_READ_AHEAD_PACE_H_
