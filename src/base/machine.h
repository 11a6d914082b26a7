#ifndef ISOFEED_SRC_BASE_MACHINE_H_
#define ISOFEED_SRC_BASE_MACHINE_H_

// How much of the machine this process may use.

#include <cstdint>
#include <string>

namespace isofeed::internal {

// The cores that this process may use, by its affinity and its cgroup's quota.
int AvailableCores();

// The bytes of memory that this process may use: the machine's, or less if its
// cgroup or one above that has a limit, as in a container or a Slurm job. Every
// default budget is a share of this.
uint64_t AvailableMemory();

// These read the cgroup files under `root`, for a process whose
// /proc/self/cgroup holds `membership`. They give 0 if there is no limit. A
// quota is rounded up to whole cores.
int CgroupCores(const std::string& root, const std::string& membership);
uint64_t CgroupMemory(const std::string& root, const std::string& membership);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_BASE_MACHINE_H_
