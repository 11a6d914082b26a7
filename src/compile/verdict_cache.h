#ifndef ISOFEED_SRC_COMPILE_VERDICT_CACHE_H_
#define ISOFEED_SRC_COMPILE_VERDICT_CACHE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "src/order/record_table.h"

namespace isofeed::internal {

// A file that holds a filter's verdicts, for one key. docs/storage.md has the
// layout. It can be deleted at any time.

// Nothing if the file is absent, damaged, or for another key.
std::optional<RecordTable::Leaves> ReadVerdicts(
    const std::string& path, uint64_t key,
    const std::vector<uint64_t>& leaf_sizes);

absl::Status WriteVerdicts(const std::string& path, uint64_t key,
                           const RecordTable::Leaves& leaves);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_COMPILE_VERDICT_CACHE_H_
