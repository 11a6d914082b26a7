#ifndef ISOFEED_PIPELINE_MPI_H_
#define ISOFEED_PIPELINE_MPI_H_

// Helpers for jobs on MPI. They are inline, so the library itself needs no MPI:
// link your program with its own. Every rank must make each call.

#include <mpi.h>

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "isofeed/pipeline/checksum.h"
#include "isofeed/pipeline/iterator.h"

namespace isofeed::mpi {

// This rank, as a replica.
inline Replica ReplicaOf(MPI_Comm ranks = MPI_COMM_WORLD) {
  Replica replica;
  MPI_Comm_rank(ranks, &replica.index);
  MPI_Comm_size(ranks, &replica.count);
  return replica;
}

// Fails on every rank unless all have the same seed, pipeline, data and steps,
// and each feeds the replica of its own number.
inline absl::Status CheckRanksAgree(Iterator& iterator,
                                    MPI_Comm ranks = MPI_COMM_WORLD) {
  const absl::StatusOr<Fingerprint> own = iterator.ComputeFingerprint();
  const Fingerprint print = own.value_or(Fingerprint{});
  const Replica rank = ReplicaOf(ranks);
  const bool placed = iterator.replica().index == rank.index &&
                      iterator.replica().count == rank.count;
  const std::array<uint64_t, 6> words = {
      own.ok(), placed, print.seed, print.pipeline, print.data, print.schedule};
  const std::array<const char*, 6> faults = {
      "cannot read its data; see that rank's error",
      "does not feed the replica of its number; set IterateOptions::replica to "
      "mpi::ReplicaOf()",
      "has another seed than rank 0; give all ranks the same",
      "has another pipeline than rank 0; give all ranks the same spec",
      "has other data than rank 0; compare their files",
      "has other steps than rank 0; give all ranks the same epochs, steps, "
      "skips, masks and checkpoint"};

  std::vector<std::array<uint64_t, 6>> all(rank.count);
  if (MPI_Allgather(words.data(), 6, MPI_UINT64_T, all.data(), 6, MPI_UINT64_T,
                    ranks) != MPI_SUCCESS)
    return absl::UnavailableError("MPI_Allgather failed");
  if (!own.ok()) return own.status();
  for (size_t word = 0; word < words.size(); ++word) {
    for (int other = 0; other < rank.count; ++other) {
      if (all[other][word] != (word < 2 ? 1 : all[0][word]))
        return absl::FailedPreconditionError(
            absl::StrCat("rank ", other, " ", faults[word]));
    }
  }
  return absl::OkStatus();
}

// The sum of every rank's tally, by one all-reduce.
inline absl::StatusOr<Tally> Combine(const Tally& tally,
                                     MPI_Comm ranks = MPI_COMM_WORLD) {
  Tally::Words words = tally.ToWords();
  if (MPI_Allreduce(MPI_IN_PLACE, words.data(), static_cast<int>(words.size()),
                    MPI_UINT64_T, MPI_SUM, ranks) != MPI_SUCCESS)
    return absl::UnavailableError("MPI_Allreduce failed");
  return Tally::FromWords(words);
}

}  // namespace isofeed::mpi

#endif  // ISOFEED_PIPELINE_MPI_H_
