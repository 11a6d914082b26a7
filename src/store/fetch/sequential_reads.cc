#include "src/store/fetch/sequential_reads.h"

#include <algorithm>

#include "src/base/clock.h"
#include "src/store/fetch/fetcher.h"

namespace isofeed::internal {

SequentialReads::Guess SequentialReads::Note(const Stamp& object,
                                             OffsetRange read, bool missed,
                                             uint64_t budget) {
  // Up to this size, reading through a payload is quicker than a round trip to
  // the header after it.
  constexpr uint64_t kLongestJump = 2 << 20;
  constexpr uint64_t kLeastAhead = 256 << 10;
  constexpr int64_t kRunLifetime = 1'000'000'000;
  // A head and one read after it are no run yet.
  constexpr int kMissesInRun = 3;

  const int64_t now = ClockNanoseconds();
  const std::lock_guard lock(mutex_);
  Run* run = nullptr;
  Run* oldest = runs_.data();
  uint64_t under_way = 1;
  for (Run& other : runs_) {
    if (other.used_ns < oldest->used_ns) oldest = &other;
    if (other.object == object && read.begin >= other.covered.begin &&
        read.begin <= other.covered.end + kLongestJump &&
        read.end + kLongestJump >= other.covered.end) {
      run = &other;
    } else if (other.guessed_until > 0 && now < other.used_ns + kRunLifetime) {
      ++under_way;
    }
  }
  if (run == nullptr) {
    if (missed) *oldest = {object, read, 0, 1, now};
    return {};
  }
  // Bytes that are there for another reason say nothing of a run.
  if (!missed && read.begin >= run->guessed_until) return {};
  run->used_ns = now;
  if (read.end <= run->covered.end) return {};
  run->covered.end = read.end;
  if (missed) run->misses = std::min(run->misses + 1, kMissesInRun);
  if (run->misses < kMissesInRun) return {};

  const uint64_t ahead = std::max(
      kLeastAhead, std::min(4 * run->covered.size(), budget / under_way));
  // Guesses go out in batches, so that each request is large.
  if (run->guessed_until > read.end + ahead / 2) return {};
  const OffsetRange range = {std::max(run->guessed_until, read.end),
                             read.end + ahead};
  run->guessed_until = range.end;
  return {range, std::clamp(ahead / 8, kLeastAhead, kLargestRequestBytes)};
}

}  // namespace isofeed::internal
