#ifndef ISOFEED_SRC_STORE_CACHE_FOLDER_H_
#define ISOFEED_SRC_STORE_CACHE_FOLDER_H_

#include <string>

#include "absl/status/statusor.h"

namespace isofeed::internal {

// The folder for derived files: `chosen` if it is not empty, and otherwise the
// first of the usual places that can be written. It is made if it is missing.
absl::StatusOr<std::string> ChooseCacheFolder(std::string chosen);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_STORE_CACHE_FOLDER_H_
