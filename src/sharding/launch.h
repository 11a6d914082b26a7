#ifndef ISOFEED_SRC_SHARDING_LAUNCH_H_
#define ISOFEED_SRC_SHARDING_LAUNCH_H_

#include <optional>

namespace isofeed::internal {

// This process's rank on its machine, if a launcher tells it. It may be known
// even where DiscoverLaunch fails.
std::optional<int> FindLocalRank();

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_SHARDING_LAUNCH_H_
