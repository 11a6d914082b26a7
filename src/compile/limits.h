#ifndef ISOFEED_SRC_COMPILE_LIMITS_H_
#define ISOFEED_SRC_COMPILE_LIMITS_H_

// Limits on specs and options. docs/stages.md states them.
#include <cstddef>
#include <cstdint>

namespace isofeed::internal {

inline constexpr uint32_t kOrderVersion = 1;

inline constexpr size_t kMaxSpecBytes = size_t{64} << 20;
inline constexpr int kMaxNesting = 16;
inline constexpr int kMaxStagesInList = 128;
inline constexpr int kMaxInputs = 65536;
inline constexpr uint64_t kMaxBatchRows = uint64_t{1} << 24;
inline constexpr int kMaxBatchPhases = 4096;
inline constexpr uint64_t kDefaultMixWindow = 1024;
inline constexpr uint64_t kDefaultWindowBlocks = 32;
inline constexpr uint64_t kMaxWindow = uint64_t{1} << 20;
inline constexpr uint64_t kMaxRowLength = uint64_t{1} << 24;
inline constexpr uint64_t kDefaultPackWindow = 2048;
inline constexpr uint64_t kMaxBuckets = 1024;
inline constexpr uint64_t kDefaultBudgetRows = 65536;
inline constexpr uint64_t kDefaultBudgetWindow = 16384;
inline constexpr uint64_t kMaxBudget = uint64_t{1} << 40;
// Of one source that a stage keeps a number for each record of: in files, and
// on the heap.
inline constexpr uint64_t kMaxStoredTableRecords = uint64_t{1} << 40;
inline constexpr uint64_t kMaxHeapTableRecords = uint64_t{1} << 31;
inline constexpr uint32_t kMaxLanes = 65536;
inline constexpr int kMaxPrefetch = 1024;
inline constexpr int kMaxThreads = 256;
inline constexpr int kMaxLocalReplicas = 65536;

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_COMPILE_LIMITS_H_
