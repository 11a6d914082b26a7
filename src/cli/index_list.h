#ifndef ISOFEED_SRC_CLI_INDEX_LIST_H_
#define ISOFEED_SRC_CLI_INDEX_LIST_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "isofeed/isofeed.h"

namespace isofeed::cli {

// Reads the indices that `import` takes, from a .npy file or from text. A table
// is refused, unless its rows are as long as the batches of `dataset`.
absl::StatusOr<std::vector<uint64_t>> ReadIndexList(const std::string& path,
                                                    const Dataset& dataset);

}  // namespace isofeed::cli

#endif  // ISOFEED_SRC_CLI_INDEX_LIST_H_
