#include "src/store/posix/mapping.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <fstream>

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

// Data beyond this would not stay in memory, where a mapping only costs.
uint64_t MappedBytesBudget() {
  rlimit address_space{};
  getrlimit(RLIMIT_AS, &address_space);
  return std::min<uint64_t>(
             {sysconf(_SC_PHYS_PAGES) * PageBytes(),
              LimitInFile("/sys/fs/cgroup/memory.max"),
              LimitInFile("/sys/fs/cgroup/memory/memory.limit_in_bytes"),
              address_space.rlim_cur / 2}) /
         2;
}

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

std::unique_ptr<Mapping> Mapping::Create(int fd, size_t size) {
  static const bool guarded = InstallBusHandler();
  static const uint64_t max_bytes = MappedBytesBudget();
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
      return std::unique_ptr<Mapping>(
          new Mapping(static_cast<const std::byte*>(data), size, range));
    }
    --mapping_count;
  }
  mapping_bytes -= size;
  return nullptr;
}

Mapping::Mapping(const std::byte* data, size_t size, MappedRange* range)
    : data_(data), size_(size), range_(range), lost_(&range->lost) {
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
}

Mapping::~Mapping() {
  range_->begin = 0;
  munmap(const_cast<std::byte*>(data_), size_);
  range_->taken = false;
  --mapping_count;
  mapping_bytes -= size_;
}

uint64_t Mapping::Faults() { return mapping_faults.load(); }

}  // namespace isofeed::internal
