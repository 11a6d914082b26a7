#ifndef ISOFEED_SHARDING_REPLICA_H_
#define ISOFEED_SHARDING_REPLICA_H_

#include <cstdint>

#include "absl/status/statusor.h"

namespace isofeed {

// As Replica::index: this process feeds every replica.
inline constexpr int kAllReplicas = -1;

// One of `count` consumers that share each global batch.
struct Replica {
  int index = 0;
  int count = 1;
};

// One of `count` processes that feed the same replica, and so get the same
// rows: the ranks of one tensor-, pipeline- or context-parallel group.
struct Peer {
  int index = 0;
  int count = 1;
};

// The rows [begin, end) of a batch.
struct RowRange {
  uint64_t begin = 0;
  uint64_t end = 0;

  uint64_t size() const { return end - begin; }
  bool operator==(const RowRange&) const = default;
};

// The consecutive rows that `replica` owns. Each owns batch_size / count, and
// the first batch_size % count own one more. Requires a valid replica.
RowRange RowsOf(Replica replica, uint64_t batch_size);

// The replica that owns `row`. Requires row < batch_size.
int OwnerOf(uint64_t row, uint64_t batch_size, int replica_count);

// This process's place in a job.
struct Launch {
  Replica replica = {};
  // Its rank on this machine, which usually picks the GPU.
  int local_rank = 0;
};

// Reads the variables of torchrun, Open MPI, MVAPICH, jsrun, MPICH (or another
// launcher with PMI), Flux or srun, in that order. Without a launcher, the
// process is replica 0 of 1. It fails where the variables show a launcher but
// not this process's rank and the job's size, as under Lightning or Cray PALS.
absl::StatusOr<Launch> DiscoverLaunch();

}  // namespace isofeed

#endif  // ISOFEED_SHARDING_REPLICA_H_
