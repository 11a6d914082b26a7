#ifndef ISOFEED_EXAMPLES_RANKS_H_
#define ISOFEED_EXAMPLES_RANKS_H_

#include <isofeed/isofeed.h>

#include <cstdint>
#include <stdexcept>
#include <vector>
#ifdef EXAMPLE_HAS_MPI
#include <isofeed/pipeline/mpi.h>
#endif

#include "or_throw.h"

namespace example {

// The processes of a job: one alone, or several under mpirun.
class Ranks {
 public:
  isofeed::Replica replica() const { return launch_.replica; }
  int local_rank() const { return launch_.local_rank; }
  bool alone() const { return launch_.replica.count == 1; }
  bool first() const { return launch_.replica.index == 0; }

#ifdef EXAMPLE_HAS_MPI
  Ranks() {
    if (alone()) return;
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  }
  // A rank that failed just exits, and mpirun then stops the others.
  void Finish() const {
    if (!alone()) MPI_Finalize();
  }
  void CheckAgree(isofeed::Iterator& iterator) const {
    if (!alone()) OrThrow(isofeed::mpi::CheckRanksAgree(iterator));
  }
  void Sum(std::vector<int32_t>& values) const {
    if (!alone())
      MPI_Allreduce(MPI_IN_PLACE, values.data(), values.size(), MPI_INT32_T,
                    MPI_SUM, MPI_COMM_WORLD);
  }
  isofeed::Tally Sum(const isofeed::Tally& tally) const {
    return alone() ? tally : OrThrow(isofeed::mpi::Combine(tally));
  }
  void Meet() const {
    if (!alone()) MPI_Barrier(MPI_COMM_WORLD);
  }
#else
  Ranks() {
    if (!alone())
      throw std::runtime_error(
          "this build has no MPI; install it and build again, or use "
          "--replicas in one process");
  }
  void Finish() const {}
  void CheckAgree(isofeed::Iterator& /*iterator*/) const {}
  void Sum(std::vector<int32_t>& /*values*/) const {}
  isofeed::Tally Sum(const isofeed::Tally& tally) const { return tally; }
  void Meet() const {}
#endif

 private:
  isofeed::Launch launch_ = OrThrow(isofeed::DiscoverLaunch());
};

}  // namespace example

#endif  // ISOFEED_EXAMPLES_RANKS_H_
