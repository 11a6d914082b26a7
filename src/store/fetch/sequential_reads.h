#ifndef ISOFEED_SRC_STORE_FETCH_SEQUENTIAL_READS_H_
#define ISOFEED_SRC_STORE_FETCH_SEQUENTIAL_READS_H_

#include <array>
#include <cstdint>
#include <mutex>

#include "absl/base/thread_annotations.h"
#include "src/store/fetch/offset_range.h"
#include "src/store/stamp.h"

namespace isofeed::internal {

// Notices reads that move forward through a file, as indexing, decompressing
// and passes do, and says what to fetch ahead of them. The distance grows with
// what has been read, so a wrong guess wastes little. Thread-safe.
class SequentialReads {
 public:
  struct Guess {
    // Empty if there is nothing to fetch.
    OffsetRange range;
    uint64_t request_bytes = 0;
  };

  // `missed` says whether the read had to start a request. All the runs of
  // reads that are under way share `budget` bytes.
  Guess Note(const Stamp& object, OffsetRange read, bool missed,
             uint64_t budget);

 private:
  struct Run {
    Stamp object;
    // From its first read to its furthest.
    OffsetRange covered;
    uint64_t guessed_until = 0;
    int misses = 0;
    int64_t used_ns = 0;
  };

  std::mutex mutex_;
  std::array<Run, 256> runs_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_STORE_FETCH_SEQUENTIAL_READS_H_
