#include "src/cli/ranks.h"

#ifdef ISOFEED_HAS_MPI
#include "isofeed/pipeline/mpi.h"
#endif

namespace isofeed::cli {

#ifdef ISOFEED_HAS_MPI

absl::StatusOr<Replica> Ranks::Join() {
  int level = 0;
  joined_ = MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &level) ==
            MPI_SUCCESS;
  if (!joined_)
    return absl::UnavailableError("MPI did not start; run under mpirun");
  const Replica replica = mpi::ReplicaOf();
  rank_ = replica.index;
  return replica;
}

void Ranks::Leave() {
  if (joined_) MPI_Finalize();
  joined_ = false;
}

void Ranks::WaitForAll() const {
  if (joined_) MPI_Barrier(MPI_COMM_WORLD);
}

void Ranks::KeepLargest(absl::Span<uint64_t> values) const {
  if (joined_)
    MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()),
                  MPI_UINT64_T, MPI_MAX, MPI_COMM_WORLD);
}

absl::Status Ranks::CheckAgree(Iterator& iterator) const {
  return joined_ ? mpi::CheckRanksAgree(iterator) : absl::OkStatus();
}

absl::Status Ranks::CheckPeersAgree(const Iterator& iterator) const {
  return joined_ && iterator.peer().count > 1 ? mpi::CheckPeersAgree(iterator)
                                              : absl::OkStatus();
}

absl::StatusOr<Tally> Ranks::Combine(const Tally& tally) const {
  return joined_ ? mpi::Combine(tally) : tally;
}

#else

absl::StatusOr<Replica> Ranks::Join() {
  return absl::UnimplementedError(
      "--mpi needs a build with MPI; install libopenmpi-dev and build again, "
      "or use --launched");
}

void Ranks::Leave() {}
void Ranks::WaitForAll() const {}
void Ranks::KeepLargest(absl::Span<uint64_t> /*values*/) const {}
absl::Status Ranks::CheckAgree(Iterator& /*iterator*/) const {
  return absl::OkStatus();
}
absl::Status Ranks::CheckPeersAgree(const Iterator& /*iterator*/) const {
  return absl::OkStatus();
}
absl::StatusOr<Tally> Ranks::Combine(const Tally& tally) const { return tally; }

#endif

}  // namespace isofeed::cli
