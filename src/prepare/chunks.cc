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

namespace isofeed::internal {

absl::Status ForEachChunk(
    uint64_t count, uint64_t least_rows,
    const std::function<absl::Status(uint64_t begin, uint64_t end)>& visit) {
  constexpr uint64_t kMostRows = 1024;
  constexpr int64_t kWantedNanoseconds = 10'000'000;
  const uint64_t threads =
      std::min<uint64_t>(ParallelThreads(), count / least_rows + 1);
  const uint64_t most_rows =
      std::max(least_rows, std::min(kMostRows, count / (4 * threads)));
  std::atomic<uint64_t> next = 0;
  std::mutex mutex;
  uint64_t failed_at = count;
  absl::Status error;
  const absl::Status interrupted = ParallelFor(threads, [&](size_t /*thread*/) {
    for (uint64_t rows = least_rows;;) {
      const absl::Status stop = CheckInterrupt();
      if (!stop.ok()) next = count;
      const uint64_t begin = next.fetch_add(rows);
      if (begin >= count) return stop;
      const int64_t start = ClockNanoseconds();
      absl::Status status =
          Guarded([&] { return visit(begin, std::min(count, begin + rows)); });
      rows = std::clamp(
          ClockNanoseconds() - start < kWantedNanoseconds ? 2 * rows : rows / 2,
          least_rows, most_rows);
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
