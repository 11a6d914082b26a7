#include "src/base/machine.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <sstream>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace isofeed::internal {

namespace {

constexpr char kCgroupRoot[] = "/sys/fs/cgroup";

// These two read one cgroup folder, in either version of the interface.
uint64_t FolderCores(const std::string& folder) {
  int64_t quota = 0;
  int64_t period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return 0;
  return (quota + period - 1) / period;
}

uint64_t FolderMemory(const std::string& folder) {
  uint64_t lowest = 0;
  // Above memory.high a process is not killed, but it is slowed to a crawl.
  for (const char* file :
       {"/memory.max", "/memory.high", "/memory.limit_in_bytes"}) {
    uint64_t bytes = 0;
    if (std::ifstream(folder + file) >> bytes &&
        (lowest == 0 || bytes < lowest))
      lowest = bytes;
  }
  return lowest;
}

// The limit of every ancestor binds too, so this takes the lowest on the way
// up.
uint64_t LowestCgroupLimit(const std::string& root,
                           const std::string& membership,
                           const char* controller,
                           uint64_t (*limit_of)(const std::string& folder)) {
  uint64_t lowest = 0;
  for (const absl::string_view line : absl::StrSplit(membership, '\n')) {
    const std::vector<std::string> fields =
        absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    const std::vector<std::string> controllers = absl::StrSplit(fields[1], ',');
    if (!fields[1].empty() &&
        std::count(controllers.begin(), controllers.end(), controller) == 0)
      continue;
    for (std::string path = fields[2];; path.resize(path.rfind('/'))) {
      const uint64_t limit = limit_of(absl::StrCat(root, "/", fields[1], path));
      if (limit > 0 && (lowest == 0 || limit < lowest)) lowest = limit;
      if (path.find('/') == std::string::npos) break;
    }
  }
  return lowest;
}

std::string OwnCgroups() {
  std::ostringstream membership;
  membership << std::ifstream("/proc/self/cgroup").rdbuf();
  return membership.str();
}

}  // namespace

int CgroupCores(const std::string& root, const std::string& membership) {
  return static_cast<int>(
      LowestCgroupLimit(root, membership, "cpu", FolderCores));
}

uint64_t CgroupMemory(const std::string& root, const std::string& membership) {
  return LowestCgroupLimit(root, membership, "memory", FolderMemory);
}

int AvailableCores() {
  static const int quota = CgroupCores(kCgroupRoot, OwnCgroups());
  cpu_set_t set;
  const int cores = sched_getaffinity(0, sizeof(set), &set) == 0
                        ? CPU_COUNT(&set)
                        : static_cast<int>(std::thread::hardware_concurrency());
  return std::max(1, quota > 0 ? std::min(cores, quota) : cores);
}

uint64_t AvailableMemory() {
  static const uint64_t limit = CgroupMemory(kCgroupRoot, OwnCgroups());
  static const uint64_t installed =
      sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  return limit > 0 ? std::min(installed, limit) : installed;
}

}  // namespace isofeed::internal
