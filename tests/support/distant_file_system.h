#ifndef ISOFEED_TESTS_SUPPORT_DISTANT_FILE_SYSTEM_H_
#define ISOFEED_TESTS_SUPPORT_DISTANT_FILE_SYSTEM_H_

#include <chrono>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string>

#include "absl/status/status.h"
#include "src/store/fetch/fetch_settings.h"
#include "src/store/fetch/offset_range.h"
#include "tests/support/temp_dir.h"

namespace isofeed {

// The local file system behind paths such as "distant:///tmp/a", which counts
// as remote. While this lives, the process has a fetch cache of its own, and
// its requests are counted. Only one may live at a time. Thread-safe.
class DistantFileSystem {
 public:
  struct Traffic {
    uint64_t requests = 0;
    uint64_t bytes = 0;
    uint64_t most_in_flight = 0;
  };
  // Runs on the thread of each read, and may block. An error that it gives is
  // the read's.
  using Hook = std::function<absl::Status(const std::string& local_path,
                                          internal::OffsetRange range)>;

  DistantFileSystem();
  DistantFileSystem(const DistantFileSystem&) = delete;
  DistantFileSystem& operator=(const DistantFileSystem&) = delete;
  ~DistantFileSystem();

  // These paths work without an object of this class too.
  static std::string PathTo(const std::string& local_path);

  // What Restart applies.
  internal::FetchSettings& settings() { return settings_; }
  // Leaves the fetcher as in a new process, with the disk cache that it has.
  void Restart();
  // The same, as on another machine.
  void RestartCold();

  void SetHook(Hook hook);
  void SetDelay(std::chrono::milliseconds delay);
  // For a hook: blocks until `released` says so, or the request is cancelled.
  static absl::Status StallUntil(const std::function<bool()>& released);

  uint64_t in_flight();
  // Waits for the requests under way, and gives all since the last call.
  Traffic TakeTraffic();

  // For the file system itself.
  absl::Status Request(const std::string& path, internal::OffsetRange range);

 private:
  TempDir cache_;
  internal::FetchSettings usual_;
  internal::FetchSettings settings_;
  std::mutex mutex_;
  Hook hook_;
  uint64_t in_flight_ = 0;
  Traffic traffic_;
};

// The bytes of all the files under a folder, as the disk has given them out.
uint64_t BytesOnDisk(const std::string& folder);

// Bytes that differ everywhere, and for each seed.
std::string NoiseBytes(size_t size, uint64_t seed);

}  // namespace isofeed

#endif  // ISOFEED_TESTS_SUPPORT_DISTANT_FILE_SYSTEM_H_
