#ifndef ISOFEED_SRC_STORE_CACHE_VERSION_1_H_
#define ISOFEED_SRC_STORE_CACHE_VERSION_1_H_

// Reads the entries that version 1 of the cache wrote. Those are named by their
// data file's path, and a copy among them has no checksums.

#include <functional>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "src/store/derived_file.h"
#include "src/store/words.h"

namespace isofeed::internal {

// Nothing unless `folder` has a whole index of `source` as it is now.
std::optional<IndexWords> ReadVersion1Index(const std::string& folder,
                                            const File& source,
                                            const std::string& kind);

// Null unless `folder` has a copy that holds the very bytes that `build` gives.
FilePtr OpenVersion1Copy(const std::string& folder, const File& source,
                         const std::string& kind, const DerivedBuilder& build);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_STORE_CACHE_VERSION_1_H_
