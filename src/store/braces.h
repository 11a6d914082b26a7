#ifndef ISOFEED_SRC_STORE_BRACES_H_
#define ISOFEED_SRC_STORE_BRACES_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace isofeed::internal {

// "a{08..10}" gives a08, a09 and a10, and "{x,y}" gives x and y.
absl::StatusOr<std::vector<std::string>> ExpandBraces(
    const std::string& pattern);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_STORE_BRACES_H_
