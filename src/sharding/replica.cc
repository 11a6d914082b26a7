#include "isofeed/sharding/replica.h"

#include <algorithm>

namespace isofeed {

RowRange RowsOf(Replica replica, uint64_t batch_size) {
  if (replica.index == kAllReplicas) return {0, batch_size};
  const uint64_t share = batch_size / replica.count;
  const uint64_t extra = batch_size % replica.count;
  const auto start = [&](uint64_t index) {
    return index * share + std::min(index, extra);
  };
  return {start(replica.index), start(replica.index + uint64_t{1})};
}

int OwnerOf(uint64_t row, uint64_t batch_size, int replica_count) {
  const uint64_t share = batch_size / replica_count;
  const uint64_t extra = batch_size % replica_count;
  const bool in_longer_slice = row < extra * (share + 1);
  return static_cast<int>(in_longer_slice ? row / (share + 1)
                                          : (row - extra) / share);
}

}  // namespace isofeed
