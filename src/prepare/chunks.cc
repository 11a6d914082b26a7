#include "src/prepare/chunks.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <mutex>
#include <utility>

#include "src/base/clock.h"
#include "src/base/interrupt.h"
#include "src/base/parallel_for.h"
#include "src/base/status.h"
#include "src/base/task_hints.h"

namespace isofeed::internal {

namespace {

// Finds how many rows one thread should take at once.
class ChunkSizer {
 public:
  ChunkSizer(uint64_t least_rows, uint64_t most_rows)
      : least_rows_(least_rows), most_rows_(most_rows), rows_(least_rows) {}

  // Chunks shrink toward the end, so that the threads finish together.
  uint64_t NextRows(uint64_t rows_left, uint64_t threads) const {
    if (threads == 1) return rows_;
    return std::max(least_rows_,
                    std::clamp(rows_left / (2 * threads), rows_ / 4, rows_));
  }

  void Observe(int64_t nanoseconds, bool wants_many_rows) {
    quickest_ = std::min(quickest_, nanoseconds);
    // The quickest chunk shows what a call costs by itself. Chunks that took no
    // longer than that would spend all their time on it.
    const int64_t wanted = wants_many_rows
                               ? std::max(kManyRowsNanoseconds, 2 * quickest_)
                               : kWantedNanoseconds;
    rows_ = std::clamp(nanoseconds < wanted ? 2 * rows_ : rows_ / 2,
                       least_rows_, most_rows_);
  }

 private:
  static constexpr int64_t kWantedNanoseconds = 10'000'000;
  static constexpr int64_t kManyRowsNanoseconds = 50'000'000;

  uint64_t least_rows_;
  uint64_t most_rows_;
  uint64_t rows_;
  int64_t quickest_ = INT64_MAX;
};

}  // namespace

absl::Status ForEachChunk(
    uint64_t count, uint64_t least_rows,
    const std::function<absl::Status(uint64_t begin, uint64_t end)>& visit) {
  constexpr uint64_t kMostRows = 1024;
  const uint64_t threads =
      std::min<uint64_t>(ParallelThreads(), count / least_rows + 1);
  const uint64_t most_rows =
      std::max(least_rows, std::min(kMostRows, count / (4 * threads)));
  std::atomic<uint64_t> next = 0;
  std::mutex mutex;
  uint64_t failed_at = count;
  absl::Status error;
  const absl::Status interrupted = ParallelFor(threads, [&](size_t /*thread*/) {
    for (ChunkSizer sizer(least_rows, most_rows);;) {
      const uint64_t rows =
          sizer.NextRows(count - std::min<uint64_t>(count, next), threads);
      const absl::Status stop = CheckInterrupt();
      if (!stop.ok()) next = count;
      const uint64_t begin = next.fetch_add(rows);
      if (begin >= count) return stop;
      TakeTaskHints();  // They are from this thread's earlier work.
      const int64_t start = ClockNanoseconds();
      absl::Status status =
          Guarded([&] { return visit(begin, std::min(count, begin + rows)); });
      sizer.Observe(ClockNanoseconds() - start,
                    TakeTaskHints().wants_many_rows);
      if (status.ok()) continue;
      next = count;
      const std::lock_guard lock(mutex);
      if (begin < failed_at) error = std::move(status);
      failed_at = std::min(failed_at, begin);
    }
  });
  return error.ok() ? interrupted : error;
}

}  // namespace isofeed::internal
