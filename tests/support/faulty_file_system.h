#ifndef ISOFEED_TESTS_SUPPORT_FAULTY_FILE_SYSTEM_H_
#define ISOFEED_TESTS_SUPPORT_FAULTY_FILE_SYSTEM_H_

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string>

#include "absl/status/status.h"
#include "src/store/file_system.h"

namespace isofeed {

// The local file system behind paths such as "faulty:///tmp/a", with delays and
// faults, and an account of what was read. Only one may live at a time.
// Thread-safe.
class FaultyFileSystem {
 public:
  enum class Operation { kStat, kList, kRead, kWrite, kCommit };
  // Runs before each operation on a local path. An error that it gives is the
  // operation's.
  using Hook = std::function<absl::Status(
      Operation operation, const std::string& path, size_t bytes)>;

  FaultyFileSystem();
  FaultyFileSystem(const FaultyFileSystem&) = delete;
  FaultyFileSystem& operator=(const FaultyFileSystem&) = delete;
  ~FaultyFileSystem();

  static std::string PathTo(const std::string& local_path) {
    return "faulty://" + local_path;
  }

  void SetHook(Hook hook);
  // Each read takes this much longer.
  void SetDelay(std::chrono::microseconds delay);
  // Writes fail, as on a full disk, once they have taken so many bytes.
  void SetRoom(uint64_t bytes);

  // The bytes read from each local path since the last call.
  std::map<std::string, uint64_t> TakeReads();

  // For the file system itself.
  absl::Status Before(Operation operation, const std::string& path,
                      size_t bytes = 0);

 private:
  std::mutex mutex_;
  Hook hook_;
  std::chrono::microseconds delay_ = {};
  uint64_t room_ = UINT64_MAX;
  std::map<std::string, uint64_t> reads_;
};

}  // namespace isofeed

#endif  // ISOFEED_TESTS_SUPPORT_FAULTY_FILE_SYSTEM_H_
