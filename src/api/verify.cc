#include "isofeed/pipeline/verify.h"

#include <algorithm>
#include <utility>

#include "src/api/access.h"
#include "src/api/run.h"
#include "src/api/step_verifier.h"
#include "src/base/status.h"
#include "src/replay/log_reader.h"

namespace isofeed {

namespace internal {
namespace {

// The whole global batches of the steps that the logs should cover.
absl::StatusOr<Iterator> IterateLogged(const Dataset& dataset,
                                       const LogReader& logs,
                                       const VerifyOptions& verify) {
  const LoggedRun& latest = *std::max_element(
      logs.runs().begin(), logs.runs().end(),
      [](const LoggedRun& a, const LoggedRun& b) { return a.time < b.time; });
  Position start = latest.start;
  auto masked = latest.masked;
  for (const LoggedRun& run : logs.runs()) {
    start = std::min(start, run.start);
    std::erase_if(masked, [&](const auto& record) {
      return !run.masked.contains(record);
    });
  }
  IterateOptions options = {.seed = verify.seed,
                            .first_epoch = start.epoch,
                            .epochs = kEndless,
                            .start_step = start.step,
                            .checksums = Checksums::kNone,
                            .replay = verify.replay};
  for (const StepRange& range : latest.skipped) {
    if (range.epoch >= start.epoch) options.skipped_steps.push_back(range);
  }
  for (const auto& [source, record] : masked)
    options.masked_records.push_back({source, record});
  const bool content = verify.content && logs.has_content();
  return content ? dataset.Iterate(options) : dataset.IterateOrder(options);
}

}  // namespace
}  // namespace internal

absl::StatusOr<Tally> ExpectedTally(const Dataset& dataset,
                                    const IterateOptions& options) {
  ISOFEED_ASSIGN_OR_RETURN(const internal::Job job,
                           internal::Job::CreateFinite(dataset, options));
  Tally tally;
  ISOFEED_RETURN_IF_ERROR(job.MakeSteps(options.replica)
                              ->ForEach([&](const internal::StepPlan& plan) {
                                tally += OrderTally(plan, *job.pipeline());
                                return absl::OkStatus();
                              }));
  return tally;
}

absl::StatusOr<Verdict> Verify(const Dataset& dataset,
                               const std::vector<std::string>& log_paths,
                               const VerifyOptions& options) {
  internal::LogReader logs;
  ISOFEED_RETURN_IF_ERROR(logs.Open(log_paths));
  ISOFEED_ASSIGN_OR_RETURN(std::vector<internal::LoggedStep> lines,
                           logs.NextStep());
  if (lines.empty())
    return internal::Invalid("the logs hold no steps; give those of a run");

  ISOFEED_ASSIGN_OR_RETURN(Iterator iterator,
                           internal::IterateLogged(dataset, logs, options));
  internal::Run& run = internal::Access::Of(iterator);
  ISOFEED_ASSIGN_OR_RETURN(const proto::Identity* identity,
                           run.job().Identity());
  ISOFEED_ASSIGN_OR_RETURN(const Fingerprint print,
                           iterator.ComputeFingerprint());
  internal::StepVerifier verifier(logs, lines[0], run, *identity, print,
                                  options.all_replicas);

  const uint64_t first_epoch = lines[0].position.epoch;
  int last_replica = 0;
  Verdict verdict;
  for (; !lines.empty(); ++verdict.steps) {
    ISOFEED_ASSIGN_OR_RETURN(const Batch batch, iterator.Next());
    if (!batch || lines[0].position < Position{batch.epoch(), batch.step()}) {
      verdict.fault = verifier.changed_data().value_or(internal::PlaceFault(
          {.description = "this pipeline has no such step"}, lines[0].position,
          lines[0].replica));
      return verdict;
    }
    const bool logged =
        lines[0].position == Position{batch.epoch(), batch.step()};
    verdict.fault = verifier.Check(
        batch, logged ? internal::LoggedSteps(lines) : internal::LoggedSteps(),
        verdict.tally);
    if (verdict.fault) return verdict;
    verdict.end = {batch.epoch(), batch.step() + 1};
    if (!logged) continue;
    last_replica = lines.back().replica;
    ISOFEED_ASSIGN_OR_RETURN(lines, logs.NextStep());
  }
  verdict.fault = verifier.changed_data();
  if (verdict.fault || (!options.epochs && !options.steps) ||
      verdict.steps >= options.steps.value_or(kEndless))
    return verdict;
  ISOFEED_ASSIGN_OR_RETURN(const Batch next, iterator.Next());
  if (next && next.epoch() - first_epoch < options.epochs.value_or(kEndless))
    verdict.fault = internal::PlaceFault(
        {.cause = Fault::Cause::kStoppedEarly,
         .description = "all the logs stop before this step"},
        {next.epoch(), next.step()}, last_replica);
  return verdict;
}

}  // namespace isofeed
