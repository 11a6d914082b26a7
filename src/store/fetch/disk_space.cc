#include "src/store/fetch/disk_space.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <filesystem>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "src/base/clock.h"
#include "src/base/log.h"
#include "src/store/posix/posix_file_system.h"

namespace isofeed::internal {

namespace {

constexpr uint64_t kDiskBlockBytes = 4096;
constexpr int64_t kNanosecondsInSecond = 1'000'000'000;

// Whole blocks, and a share of the folder that lists the file.
uint64_t ChargeForFile(uint64_t bytes) {
  return (bytes + kDiskBlockBytes - 1) / kDiskBlockBytes * kDiskBlockBytes +
         128;
}

// The ledger holds the total and its complement, so that damage shows.
std::optional<uint64_t> ReadLedger(const OwnedDescriptor& ledger) {
  std::array<uint64_t, 2> words = {};
  if (pread(ledger.get(), words.data(), sizeof(words), 0) != sizeof(words) ||
      words[0] != ~words[1])
    return std::nullopt;
  return words[0];
}

bool WriteLedger(const OwnedDescriptor& ledger, uint64_t total) {
  const std::array<uint64_t, 2> words = {total, ~total};
  return pwrite(ledger.get(), words.data(), sizeof(words), 0) == sizeof(words);
}

// Files are evicted in rising order of this.
std::pair<int, int64_t> EvictionRank(int64_t needed_ns, int64_t started_ns,
                                     int64_t now_ns) {
  constexpr int64_t kLagOfOtherRanks = 10 * kNanosecondsInSecond;
  // No process has used it while this one ran, so it is of an earlier job.
  if (needed_ns < started_ns) return {0, needed_ns};
  // An epoch reads each byte once. So what was used last is not needed before
  // the next epoch, while older files may still be needed in this one.
  if (needed_ns < now_ns - kLagOfOtherRanks) return {1, -needed_ns};
  if (needed_ns <= now_ns) return {2, needed_ns};
  return {3, -needed_ns};
}

std::vector<FolderEntry> EntriesOrNone(const std::string& folder) {
  return PosixFileSystem().List(folder).value_or(std::vector<FolderEntry>());
}

}  // namespace

bool IsBeingWritten(const std::string& path) {
  OwnedDescriptor file(open(path.c_str(), O_RDWR | O_CLOEXEC));
  return file.get() >= 0 && !file.TryLock();
}

DiskSpace::DiskSpace(std::string folder, uint64_t limit)
    : folder_(std::move(folder)),
      limit_(limit),
      started_ns_(ClockNanoseconds(CLOCK_REALTIME)) {}

void DiskSpace::PauseAfterFault(const std::string& path) {
  const absl::Status error = FileError(path, "write it");
  paused_until_ = CoarseNow() + kNanosecondsInSecond;
  if (!warned_.exchange(true))
    LogWarning(absl::StrCat(
        "remote data will be fetched again when it is next needed: ",
        error.message(),
        "; set ISOFEED_CACHE_DIR to a writable folder with room"));
}

OwnedDescriptor DiskSpace::LockLedger() {
  using std::chrono::microseconds;
  // The holder may be sweeping a large cache, or be stopped in a debugger.
  constexpr int64_t kPatience = kNanosecondsInSecond / 2;
  const int64_t start = CoarseNow();
  if (start < paused_until_) return OwnedDescriptor();
  const std::string path = folder_ + "/ledger";
  const auto open_ledger = [&] {
    return OwnedDescriptor(
        open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  };
  OwnedDescriptor ledger = open_ledger();
  if (ledger.get() < 0) {
    // The data may be private, so other users must not read the copies.
    std::error_code ignored;
    std::filesystem::create_directories(
        std::filesystem::path(folder_).parent_path(), ignored);
    mkdir(folder_.c_str(), 0700);
    ledger = open_ledger();
  }
  if (ledger.get() < 0) {
    PauseAfterFault(path);
    return ledger;
  }
  for (microseconds pause(100); !ledger.TryLock();
       pause = std::min(2 * pause, microseconds(4000))) {
    const int64_t now = CoarseNow();
    if (now > start + kPatience) paused_until_ = now + 4 * kPatience;
    if (now < paused_until_) return OwnedDescriptor();
    std::this_thread::sleep_for(pause);
  }
  return ledger;
}

OwnedDescriptor DiskSpace::Allocate(const std::string& subfolder,
                                    const std::string& path, uint64_t bytes) {
  if (ChargeForFile(bytes) > limit_ / 2) return OwnedDescriptor();
  const OwnedDescriptor ledger = LockLedger();
  if (ledger.get() < 0) return OwnedDescriptor();
  const bool has_subfolder = access(subfolder.c_str(), F_OK) == 0;
  if (has_subfolder && access(path.c_str(), F_OK) == 0) {
    if (IsBeingWritten(path)) return OwnedDescriptor();
    unlink(path.c_str());
  }
  const std::optional<uint64_t> before = ReadLedger(ledger);
  const uint64_t total = (before.has_value() ? *before : Sweep()) +
                         ChargeForFile(bytes) +
                         (has_subfolder ? 0 : kDiskBlockBytes);
  if (total > limit_ - limit_ / 20) nearly_full_ = true;
  if (total > limit_ && before.has_value()) return OwnedDescriptor();
  if (WriteLedger(ledger, total)) {
    if (total > limit_) return OwnedDescriptor();
    if (!has_subfolder) mkdir(subfolder.c_str(), 0777);
    OwnedDescriptor file(
        open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (file.get() >= 0 && ftruncate(file.get(), bytes) == 0) {
      // A reader that asks IsBeingWritten holds the lock for a moment.
      for (int tries = 0; tries < 10 && !file.TryLock(); ++tries)
        std::this_thread::sleep_for(std::chrono::microseconds(100));
      return file;
    }
  }
  PauseAfterFault(path);
  unlink(path.c_str());
  return OwnedDescriptor();
}

void DiskSpace::SweepIfFull() {
  if (!nearly_full_) return;
  int64_t due = next_sweep_;
  if (ClockNanoseconds() < due ||
      !next_sweep_.compare_exchange_strong(due, INT64_MAX))
    return;
  const OwnedDescriptor ledger = LockLedger();
  const int64_t start = ClockNanoseconds();
  nearly_full_ = false;
  if (ledger.get() >= 0) WriteLedger(ledger, Sweep());
  // Sweeps that free nothing must not keep the lock from everyone else.
  const int64_t end = ClockNanoseconds();
  next_sweep_ = end + (end - start);
}

uint64_t DiskSpace::Sweep() const {
  struct Candidate {
    std::pair<int, int64_t> rank;
    uint64_t charge;
    std::string path;
  };
  const int64_t now = ClockNanoseconds(CLOCK_REALTIME);
  std::vector<Candidate> candidates;
  uint64_t total = 2 * kDiskBlockBytes;
  for (const FolderEntry& subfolder : EntriesOrNone(folder_)) {
    const std::string inside = JoinPath(folder_, subfolder.name);
    if (!subfolder.is_folder || rmdir(inside.c_str()) == 0) continue;
    total += kDiskBlockBytes;
    std::vector<std::string> paths;
    for (const FolderEntry& entry : EntriesOrNone(inside))
      paths.push_back(JoinPath(inside, entry.name));
    for (std::string& path : paths) {
      struct stat info = {};
      if (path.ends_with(kUnfinishedSuffix)) {
        if (IsBeingWritten(path) && lstat(path.c_str(), &info) == 0) {
          total += ChargeForFile(info.st_size);
          continue;
        }
        if (unlink(path.c_str()) == 0) continue;
        // Its writer has just finished it, which takes no lock.
        path.resize(path.size() - (sizeof(kUnfinishedSuffix) - 1));
      }
      if (lstat(path.c_str(), &info) != 0) continue;
      total += ChargeForFile(info.st_size);
      candidates.push_back(
          {EvictionRank(NanosecondsOf(info.st_mtim), started_ns_, now),
           ChargeForFile(info.st_size), path});
    }
  }
  std::ranges::sort(candidates, {}, &Candidate::rank);
  for (const Candidate& candidate : candidates) {
    if (total <= limit_ - limit_ / 5) break;
    if (unlink(candidate.path.c_str()) != 0) continue;
    total -= candidate.charge;
    if (rmdir(candidate.path.substr(0, candidate.path.rfind('/')).c_str()) == 0)
      total -= kDiskBlockBytes;
  }
  return total;
}

}  // namespace isofeed::internal
