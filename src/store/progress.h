#ifndef ISOFEED_SRC_STORE_PROGRESS_H_
#define ISOFEED_SRC_STORE_PROGRESS_H_

#include <chrono>
#include <cstdint>
#include <mutex>

namespace isofeed::internal {

// Tells the user, once it has taken a second, how far indexing or decompressing
// has come: on one line of a terminal, or else in the log. Thread-safe.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  // Starts a pass over files. `activity` is a word such as "indexing".
  void Start(const char* activity, uint64_t total_bytes);
  void Advance(uint64_t bytes);

 private:
  using Clock = std::chrono::steady_clock;

  std::mutex mutex_;
  const char* activity_ = "reading";
  uint64_t total_ = 0;
  uint64_t done_ = 0;
  Clock::time_point next_report_ = Clock::now() + std::chrono::seconds(1);
  bool drawn_ = false;
};

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_STORE_PROGRESS_H_
