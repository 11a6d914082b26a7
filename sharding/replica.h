#ifndef ISOFEED_SHARDING_REPLICA_H_
#define ISOFEED_SHARDING_REPLICA_H_

#include <cstdint>

#include "absl/status/statusor.h"

namespace isofeed {

// Give this as Replica::index to feed every replica from this process, and take
// the batches with Iterator::NextAll.
inline constexpr int kAllReplicas = -1;

// One of `count` copies of a model in data-parallel training. Each gets its own
// rows of every global batch. `index` counts from 0.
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

// The consecutive rows of a global batch that `replica` gets. Each replica gets
// batch_size / count rows, and the first batch_size % count replicas get one
// more. Requires 0 <= replica.index < replica.count.
RowRange RowsOf(Replica replica, uint64_t batch_size);

// The index of the replica that gets `row` of a global batch. Requires row <
// batch_size.
int OwnerOf(uint64_t row, uint64_t batch_size, int replica_count);

// This process's place in a job.
struct Launch {
  Replica replica = {};
  // The process's rank on its own machine, which usually picks the GPU.
  int local_rank = 0;
};

// Reads the variables of torchrun, Open MPI, MVAPICH, jsrun, MPICH (or another
// launcher with PMI), Flux or srun, in that order. Without a launcher, the
// process is replica 0 of 1. It fails where the variables show a launcher but
// not this process's rank and the job's size, as under Lightning or Cray PALS.
absl::StatusOr<Launch> DiscoverLaunch();

}  // namespace isofeed

#endif  // ISOFEED_SHARDING_REPLICA_H_
