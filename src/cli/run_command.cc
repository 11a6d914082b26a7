// The commands that take every step, and print the checksums.

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "src/base/replica_path.h"
#include "src/base/status.h"
#include "src/cli/commands.h"
#include "src/cli/input.h"
#include "src/cli/output.h"
#include "src/cli/progress_bar.h"
#include "src/cli/ranks.h"
#include "src/cli/stop_signals.h"

namespace isofeed::cli {

namespace {

absl::Status CheckCheckpointPath(const Flags& flags, const Ranks& ranks,
                                 Replica replica, Peer peer) {
  return flags.checkpoint.empty() || !ranks.leads() || peer.index != 0
             ? absl::OkStatus()
             : Checkpoint::CheckWritable(
                   internal::PathFor(flags.checkpoint, replica));
}

absl::Status SaveCheckpoint(Iterator& iterator, const Ranks& ranks,
                            const std::string& path) {
  ISOFEED_RETURN_IF_ERROR(ranks.CheckPeersAgree(iterator));
  std::optional<Tally> combined;
  if (ranks.joined()) {
    ISOFEED_ASSIGN_OR_RETURN(const Tally own, iterator.JobTally());
    ISOFEED_ASSIGN_OR_RETURN(combined, ranks.Combine(own));
  }
  ISOFEED_ASSIGN_OR_RETURN(const Checkpoint checkpoint,
                           iterator.Save(combined));
  // Every rank's recording must reach the disk before the checkpoint does.
  ranks.WaitForAll();
  return ranks.leads() && iterator.peer().index == 0
             ? checkpoint.Write(internal::PathFor(path, iterator.replica()))
             : absl::OkStatus();
}

enum class Ending { kLastStep, kSignal };

absl::StatusOr<Ending> Consume(Iterator& iterator, const Flags& flags,
                               const Ranks& ranks, ProgressBar& bar) {
  std::optional<ChecksumLog> log;
  if (!flags.log.empty()) {
    ISOFEED_ASSIGN_OR_RETURN(log, ChecksumLog::Open(flags.log, iterator));
  }
  // Again, because the recording or the log may have just taken the path.
  ISOFEED_RETURN_IF_ERROR(
      CheckCheckpointPath(flags, ranks, iterator.replica(), iterator.peer()));
  std::optional<StopSignals> signals;
  if (!flags.checkpoint.empty()) signals.emplace(ranks);
  while (!signals || !signals->ShouldStop(iterator)) {
    ISOFEED_ASSIGN_OR_RETURN(const std::vector<Batch> batches,
                             iterator.NextAll());
    for (size_t i = 0; log && i < batches.size(); ++i)
      ISOFEED_RETURN_IF_ERROR(log->Add(batches[i]));
    if (!flags.checkpoint.empty() &&
        (batches.empty() || iterator.steps() % flags.checkpoint_every == 0))
      ISOFEED_RETURN_IF_ERROR(
          SaveCheckpoint(iterator, ranks, flags.checkpoint));
    if (batches.empty()) return Ending::kLastStep;
    bar.Update(iterator.steps(), iterator.tally().elements);
  }
  ISOFEED_RETURN_IF_ERROR(SaveCheckpoint(iterator, ranks, flags.checkpoint));
  return Ending::kSignal;
}

absl::StatusOr<Summary> Summarize(Iterator& iterator,
                                  const IterateOptions& options,
                                  const Ranks& ranks) {
  Summary summary = {.steps = iterator.steps() +
                              (options.resume ? options.resume->steps() : 0),
                     .first_replica = std::max(options.replica.index, 0),
                     .replicas = iterator.replica_tallies(),
                     .replica_steps = iterator.steps()};
  ISOFEED_RETURN_IF_ERROR(ranks.CheckPeersAgree(iterator));
  const bool counts = options.peer.index == 0;
  ISOFEED_ASSIGN_OR_RETURN(const Tally own, iterator.JobTally());
  // A later peer has no share of the job, and by itself reports what it got.
  ISOFEED_ASSIGN_OR_RETURN(
      summary.total,
      ranks.Combine(counts || ranks.joined() ? own : iterator.tally()));
  // A checkpoint from one replica alone knows nothing of the others' bytes.
  summary.has_content = summary.total.content != Checksum{} ||
                        summary.total.elements == summary.total.masked;
  if (!ranks.joined()) return summary;
  summary.replicas.clear();
  for (int replica = 0; replica < options.replica.count; ++replica) {
    ISOFEED_ASSIGN_OR_RETURN(
        summary.replicas.emplace_back(),
        ranks.Combine(counts && replica == options.replica.index
                          ? iterator.tally()
                          : Tally{}));
  }
  return summary;
}

Result TakeSteps(const Flags& flags, Payloads payloads) {
  ISOFEED_ASSIGN_OR_RETURN(Input input, OpenInput(flags));
  IterateOptions& options = input.options;
  Ranks ranks;
  if (flags.mpi) {
    ISOFEED_ASSIGN_OR_RETURN(const Replica rank, ranks.Join());
    ISOFEED_RETURN_IF_ERROR(PlaceRank(rank, flags, options));
  }
  options.checksums = Checksums::kOrderAndContent;
  options.record_to = flags.output;
  options.decode_on = flags.decode_on == "cpu"   ? DecodeOn::kCpu
                      : flags.decode_on == "gpu" ? DecodeOn::kGpu
                                                 : DecodeOn::kAuto;
  options.time_stages = flags.time_stages;
  options.pinned_source_bytes = flags.pinned_source_bytes;
  ISOFEED_RETURN_IF_ERROR(
      CheckCheckpointPath(flags, ranks, options.replica, options.peer));
  ISOFEED_ASSIGN_OR_RETURN(Iterator iterator, StartFinite(input, payloads));
  if (absl::Status agreed = ranks.CheckAgree(iterator); !agreed.ok()) {
    iterator.Abandon();
    return agreed;
  }

  absl::StatusOr<Ending> ending;
  double seconds = 0;
  {
    ProgressBar bar(iterator.steps_left().value_or(0));
    ending = Consume(iterator, flags, ranks, bar);
    seconds = bar.seconds();
  }
  const absl::Status status = ending.status();
  if (!status.ok()) iterator.Abandon();
  if (status.ok() && *ending == Ending::kSignal) {
    if (ranks.leads()) {
      const std::string path =
          internal::PathFor(flags.checkpoint, options.replica);
      Note(absl::StrCat(
          "stopped by a signal, and saved; to go on, add --resume ", path));
    }
    // Once one rank has died, mpirun would kill the one that writes.
    ranks.WaitForAll();
    StopSignals::EndProcess();
  }
  // The whole steps of a recording that was cut off are still a result.
  const bool cut_off = options.replay && !options.replay->complete();
  if (!status.ok() && !(cut_off && absl::IsOutOfRange(status))) return status;
  ISOFEED_ASSIGN_OR_RETURN(Summary summary,
                           Summarize(iterator, options, ranks));
  summary.seconds = seconds;
  summary.stage_times = iterator.stage_times();
  summary.has_content &= payloads == Payloads::kLoad;
  if (ranks.leads()) ISOFEED_RETURN_IF_ERROR(PrintSummary(summary, flags.json));
  ISOFEED_RETURN_IF_ERROR(status);
  if (cut_off)
    Note(flags.input +
         ": the recording is incomplete, but holds the steps that were asked "
         "for");
  ranks.Leave();
  return Outcome::kSuccess;
}

}  // namespace

Result RunCommand(const Flags& flags) {
  return TakeSteps(flags, Payloads::kLoad);
}

Result ChecksumCommand(const Flags& flags) {
  return TakeSteps(flags, Payloads::kSkip);
}

}  // namespace isofeed::cli
