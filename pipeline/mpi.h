#ifndef ISOFEED_PIPELINE_MPI_H_
#define ISOFEED_PIPELINE_MPI_H_

// Helpers for jobs on MPI. They are inline, so the library itself needs no MPI:
// link your program with the MPI that it uses. CheckRanksAgree, CheckPeersAgree
// and Combine are collective, so every rank must call them.

#include <mpi.h>

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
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

// This rank, as one of a group whose ranks all feed one replica.
inline Peer PeerOf(MPI_Comm group) {
  const Replica rank = ReplicaOf(group);
  return {rank.index, rank.count};
}

namespace internal {

// Returns every rank's `words`. All ranks must give the same number of words.
inline absl::StatusOr<std::vector<std::vector<uint64_t>>> Gather(
    const std::vector<uint64_t>& words, MPI_Comm ranks) {
  const int size = static_cast<int>(words.size());
  std::vector<uint64_t> joined(words.size() * ReplicaOf(ranks).count);
  if (MPI_Allgather(words.data(), size, MPI_UINT64_T, joined.data(), size,
                    MPI_UINT64_T, ranks) != MPI_SUCCESS)
    return absl::UnavailableError("MPI_Allgather failed");
  std::vector<std::vector<uint64_t>> all;
  for (auto next = joined.begin(); next != joined.end(); next += size)
    all.emplace_back(next, next + size);
  return all;
}

// Fails unless each peer of each replica is exactly one rank. Without peers,
// rank r must feed replica r.
inline absl::Status CheckPlaces(const Iterator& iterator, MPI_Comm ranks) {
  const auto all = Gather({static_cast<uint64_t>(iterator.replica().index),
                           static_cast<uint64_t>(iterator.replica().count),
                           static_cast<uint64_t>(iterator.peer().index),
                           static_cast<uint64_t>(iterator.peer().count)},
                          ranks);
  if (!all.ok()) return all.status();
  const auto fault = [](size_t rank, const auto&... parts) {
    return absl::FailedPreconditionError(
        absl::StrCat("rank ", rank, " ", parts...));
  };
  std::map<std::pair<uint64_t, uint64_t>, size_t> rank_at;
  for (size_t rank = 0; rank < all->size(); ++rank) {
    const std::vector<uint64_t>& place = (*all)[rank];
    const auto [replica, replicas, peer, peers] =
        std::array{place[0], place[1], place[2], place[3]};
    if (peers != all->front()[3])
      return fault(rank, "counts ", peers, " peers, but rank 0 counts ",
                   all->front()[3], "; give all ranks the same count");
    if (peers == 1 && (replica != rank || replicas != all->size()))
      return fault(rank,
                   "does not feed the replica of its number; set "
                   "IterateOptions::replica to mpi::ReplicaOf()");
    if (replica >= replicas || replicas * peers != all->size())
      return fault(rank, "is not one of ", replicas, " replicas times ", peers,
                   " peers, as the job has ", all->size(),
                   " ranks; give it its data-parallel rank as the replica, and "
                   "its rank among those that share that one as the peer");
    if (const auto [earlier, is_new] = rank_at.insert({{replica, peer}, rank});
        !is_new)
      return fault(rank, "is peer ", peer, " of replica ", replica,
                   ", and so is rank ", earlier->second,
                   "; give each rank a place of its own");
  }
  return absl::OkStatus();
}

}  // namespace internal

// Fails on every rank unless all have the same seed, pipeline, data and steps,
// and rank r feeds replica r. With peers, the ranks may be in any order, but
// each peer of each replica must be exactly one rank.
inline absl::Status CheckRanksAgree(Iterator& iterator,
                                    MPI_Comm ranks = MPI_COMM_WORLD) {
  const absl::StatusOr<Fingerprint> own = iterator.ComputeFingerprint();
  const Fingerprint print = own.value_or(Fingerprint{});
  const std::array<const char*, 5> faults = {
      "cannot read its data; see that rank's error",
      "has another seed than rank 0; give all ranks the same",
      "has another pipeline than rank 0; give all ranks the same spec",
      "has other data than rank 0; compare their files",
      "has other steps than rank 0; give all ranks the same epochs, steps, "
      "skips, masks and checkpoint"};
  absl::Status placed = internal::CheckPlaces(iterator, ranks);
  const auto all = internal::Gather(
      {own.ok(), print.seed, print.pipeline, print.data, print.schedule},
      ranks);
  if (!all.ok()) return all.status();
  if (!own.ok()) return own.status();
  if (!placed.ok()) return placed;
  for (size_t word = 0; word < faults.size(); ++word) {
    for (size_t other = 0; other < all->size(); ++other) {
      if ((*all)[other][word] != (word == 0 ? 1 : all->front()[word]))
        return absl::FailedPreconditionError(
            absl::StrCat("rank ", other, " ", faults[word]));
    }
  }
  return absl::OkStatus();
}

// Fails on every rank, and names two ranks, unless the peers of each replica
// have been delivered the same rows so far. With content checksums on all
// ranks, it compares their bytes too. Call it between steps, such as before
// each Save.
inline absl::Status CheckPeersAgree(const Iterator& iterator,
                                    MPI_Comm ranks = MPI_COMM_WORLD) {
  const Tally tally = iterator.tally();
  const auto all =
      internal::Gather({static_cast<uint64_t>(iterator.replica().index),
                        iterator.steps(), tally.order.high, tally.order.low,
                        tally.content.high, tally.content.low},
                       ranks);
  if (!all.ok()) return all.status();
  std::map<uint64_t, size_t> first_rank_of;
  for (size_t rank = 0; rank < all->size(); ++rank) {
    const std::vector<uint64_t>& own = (*all)[rank];
    const size_t first = first_rank_of.insert({own[0], rank}).first->second;
    const std::vector<uint64_t>& other = (*all)[first];
    if (own == other) continue;
    const std::string both =
        absl::StrCat("ranks ", first, " and ", rank, " are peers of replica ",
                     static_cast<int>(own[0]), ", but ");
    return absl::FailedPreconditionError(
        own[1] != other[1]
            ? absl::StrCat(both, "took ", other[1], " and ", own[1],
                           " steps; take each step on every peer")
            : absl::StrCat(
                  both, "got other ",
                  own[2] == other[2] && own[3] == other[3] ? "bytes" : "rows",
                  " in ", own[1],
                  " steps; verify their logs to find the first"));
  }
  return absl::OkStatus();
}

// Returns the sum of every rank's tally, on every rank. Give it the result of
// Iterator::JobTally, in which the peers of a replica count once.
inline absl::StatusOr<Tally> Combine(const Tally& tally,
                                     MPI_Comm ranks = MPI_COMM_WORLD) {
  const auto reduce = [&](auto& words, MPI_Op operation) {
    return MPI_Allreduce(MPI_IN_PLACE, words.data(),
                         static_cast<int>(words.size()), MPI_UINT64_T,
                         operation, ranks) == MPI_SUCCESS;
  };
  const absl::Status failure = absl::UnavailableError("MPI_Allreduce failed");
  Tally::Words words = tally.ToWords();
  // The most and the fewest sources that any rank has counted.
  std::array<uint64_t, 2> sources = {tally.sources.size(),
                                     ~uint64_t{tally.sources.size()}};
  if (!reduce(words, MPI_SUM) || !reduce(sources, MPI_MAX)) return failure;
  Tally sum = Tally::FromWords(words);
  if (sources[0] == 0 || sources[0] != ~sources[1]) return sum;

  std::vector<uint64_t> counts;
  for (const auto& [name, given] : tally.sources)
    counts.insert(counts.end(), {given.records, given.tokens});
  if (!reduce(counts, MPI_SUM)) return failure;
  for (const auto& [name, given] : tally.sources) {
    const size_t first = 2 * sum.sources.size();
    sum.sources[name] = {counts[first], counts[first + 1]};
  }
  return sum;
}

}  // namespace isofeed::mpi

#endif  // ISOFEED_PIPELINE_MPI_H_
