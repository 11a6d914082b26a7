#ifndef ISOFEED_SRC_FORMATS_READING_READ_AHEAD_PACE_H_
#define ISOFEED_SRC_FORMATS_READING_READ_AHEAD_PACE_H_

#include <atomic>
#include <cstdint>
#include <functional>

namespace isofeed::internal {

// Decides when asking for records ahead of time is worth its cost. A hint costs
// more than a record that is in the page cache. So when a batch's hints start
// no I/O, they pause for a multiple of what they cost. Thread-safe.
class ReadAheadPace {
 public:
  ReadAheadPace();

  bool due() const;

  // Calls `send_hints`, and notes what came of it.
  void Run(const std::function<void()>& send_hints);

 private:
  std::atomic<int64_t> next_time_ = 0;
  std::atomic<int64_t> major_faults_;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_READING_READ_AHEAD_PACE_H_
