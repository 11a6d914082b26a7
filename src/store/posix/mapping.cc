#include "src/store/posix/mapping.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <fstream>
#include <mutex>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "src/base/clock.h"
#include "src/base/machine.h"
#include "src/store/posix/file_changes.h"

namespace isofeed::internal {

// What the signal handler knows of a mapping. It can take no lock.
struct MappedRange {
  std::atomic<bool> taken;
  std::atomic<bool> lost;
  std::atomic<uintptr_t> begin;
  std::atomic<uintptr_t> end;
};

namespace {

constexpr size_t kMaxMappings = 16384;

MappedRange mapped_ranges[kMaxMappings];
std::atomic<size_t> next_mapped_range{0};
std::atomic<uint64_t> mapping_count{0};
std::atomic<uint64_t> mapping_bytes{0};
std::atomic<uint64_t> mapping_faults{0};
struct sigaction previous_bus_action;

bool ReplaceWithZeros(uintptr_t address) {
  for (MappedRange& range : mapped_ranges) {
    const uintptr_t begin = range.begin;
    const uintptr_t end = range.end;
    if (begin == 0 || address < begin || address >= end || range.begin != begin)
      continue;
    range.lost = true;
    ++mapping_faults;
    const uintptr_t page = address - address % PageBytes();
    return mmap(reinterpret_cast<void*>(page), end - page, PROT_READ,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
  }
  return false;
}

void OnBusError(int signal, siginfo_t* info, void* context) {
  const int saved_errno = errno;
  const bool ours =
      info->si_code == BUS_ADRERR &&
      ReplaceWithZeros(reinterpret_cast<uintptr_t>(info->si_addr));
  errno = saved_errno;
  if (ours) return;
  const struct sigaction& previous = previous_bus_action;
  if (previous.sa_handler == SIG_DFL || previous.sa_handler == SIG_IGN) {
    sigaction(signal, &previous, nullptr);
    raise(signal);
  } else if ((previous.sa_flags & SA_SIGINFO) != 0) {
    previous.sa_sigaction(signal, info, context);
  } else {
    previous.sa_handler(signal);
  }
}

bool InstallBusHandler() {
  PageBytes();  // The handler must not be the first to call this.
  struct sigaction action = {};
  action.sa_sigaction = OnBusError;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  return sigaction(SIGBUS, &action, &previous_bus_action) == 0;
}

uint64_t LimitInFile(const char* path) {
  uint64_t value = 0;
  return std::ifstream(path) >> value ? value : UINT64_MAX;
}

// Every mapping, with the one that was asked after longest ago in front.
struct WatchedMappings {
  static WatchedMappings& Get() {
    static WatchedMappings* const watched = [] {
      const auto unlock = [] { Get().mutex.unlock(); };
      pthread_atfork([] { Get().mutex.lock(); }, unlock, unlock);
      return new WatchedMappings;
    }();
    return *watched;
  }

  std::mutex mutex;
  std::list<Mapping*> queue ABSL_GUARDED_BY(mutex);
  std::atomic<int64_t> last_look = 0;
};

bool TakeFromBudget(std::atomic<uint64_t>& used, uint64_t amount,
                    uint64_t budget) {
  if (used.fetch_add(amount) + amount <= budget) return true;
  used -= amount;
  return false;
}

}  // namespace

size_t PageBytes() {
  static const size_t bytes = sysconf(_SC_PAGESIZE);
  return bytes;
}

// Data beyond this would not stay in memory, where a mapping only costs.
uint64_t Mapping::ByteBudget() {
  rlimit address_space{};
  getrlimit(RLIMIT_AS, &address_space);
  return std::min<uint64_t>(AvailableMemory(), address_space.rlim_cur / 2) / 2;
}

std::unique_ptr<Mapping> Mapping::Create(int fd, FileVersion version) {
  const size_t size = version.status.size;
  static const bool guarded = InstallBusHandler();
  static const uint64_t max_bytes = ByteBudget();
  static const uint64_t max_count = std::min<uint64_t>(
      kMaxMappings, LimitInFile("/proc/sys/vm/max_map_count") / 4);
  if (!guarded || size == 0 || !TakeFromBudget(mapping_bytes, size, max_bytes))
    return nullptr;
  if (TakeFromBudget(mapping_count, 1, max_count)) {
    const void* data = mmap(nullptr, size, PROT_READ, MAP_SHARED, fd, 0);
    if (data != MAP_FAILED) {
      MappedRange* range = nullptr;
      do {
        range = &mapped_ranges[next_mapped_range++ % kMaxMappings];
      } while (range->taken.exchange(true));
      return std::unique_ptr<Mapping>(new Mapping(
          static_cast<const std::byte*>(data), std::move(version), range));
    }
    --mapping_count;
  }
  mapping_bytes -= size;
  return nullptr;
}

Mapping::Mapping(const std::byte* data, FileVersion version, MappedRange* range)
    : data_(data),
      lost_(&range->lost),
      range_(range),
      version_(std::move(version)) {
  const size_t size = version_.status.size;
  range->lost = false;
  range->end = reinterpret_cast<uintptr_t>(data + size);
  range->begin = reinterpret_cast<uintptr_t>(data);

  size_t last = size - 1;
  // Without this hint, a cold fault would read megabytes around the page.
  madvise(const_cast<std::byte*>(data) + last - last % PageBytes(), 1,
          MADV_WILLNEED);
  while (last % PageBytes() != 0 && data[last] == std::byte{0}) --last;
  canary_ = reinterpret_cast<const uint8_t*>(data + last);
  canary_value_ = *canary_;

  WatchedMappings& watched = WatchedMappings::Get();
  const std::lock_guard lock(watched.mutex);
  place_ = watched.queue.insert(watched.queue.end(), this);
}

Mapping::~Mapping() {
  {
    WatchedMappings& watched = WatchedMappings::Get();
    const std::lock_guard lock(watched.mutex);
    watched.queue.erase(place_);
  }
  range_->begin = 0;
  munmap(const_cast<std::byte*>(data_), version_.status.size);
  range_->taken = false;
  --mapping_count;
  mapping_bytes -= version_.status.size;
}

absl::Status Mapping::Error() const { return ChangedFileError(version_); }

uint64_t Mapping::LookForChanges(bool all) {
  constexpr int64_t kShare = 50;
  // Asking after one file takes about a fiftieth of this.
  constexpr int64_t kShortestPause = 100'000;
  constexpr int64_t kLongestLook = 20'000'000;
  WatchedMappings& watched = WatchedMappings::Get();
  if (!all && ClockNanoseconds() - watched.last_look < kShortestPause)
    return mapping_faults;

  const std::lock_guard lock(watched.mutex);
  const int64_t start = ClockNanoseconds();
  const int64_t deadline =
      start + std::min(kLongestLook, (start - watched.last_look) / kShare);
  std::list<Mapping*>& queue = watched.queue;
  int64_t now = start;
  for (size_t left = queue.size(); left > 0 && (all || now <= deadline);
       --left) {
    Mapping& mapping = *queue.front();
    queue.splice(queue.end(), queue, queue.begin());
    if (!CheckPathOfOpenFile(mapping.version_).ok() &&
        !mapping.lost_->exchange(true))
      ++mapping_faults;
    now = ClockNanoseconds();
  }
  // Time beyond the share, as on a slow mount, lengthens the next pause.
  watched.last_look =
      now + (all ? 0 : kShare * std::max<int64_t>(0, now - deadline));
  return mapping_faults;
}

}  // namespace isofeed::internal
