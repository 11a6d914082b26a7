#include "isofeed/pipeline/verify.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "src/api/access.h"
#include "src/api/run.h"
#include "src/api/step_verifier.h"
#include "src/base/status.h"
#include "src/replay/log_format.h"

namespace isofeed {

namespace internal {
namespace {

// A resumed run replaces what earlier runs logged from its start onwards.
void DropReplacedSteps(Logs& logs) {
  std::vector<Position> valid_until(logs.runs.size(), {kEndless, kEndless});
  std::vector<std::set<int>> replicas(logs.runs.size());
  std::map<std::pair<Position, int>, std::set<int>> started;
  for (const LoggedStep& step : logs.steps) {
    replicas[step.run].insert(step.replica);
    started[{logs.runs[step.run].start, logs.runs[step.run].replica_count}]
        .insert(step.replica);
  }
  for (size_t i = 0; i < logs.runs.size(); ++i) {
    const LoggedRun& run = logs.runs[i];
    for (size_t j = 0; j < logs.runs.size(); ++j) {
      const LoggedRun& other = logs.runs[j];
      if (!other.resumed) continue;
      // Among runs with one start, a rank that comes twice is a restart unless
      // another rank is missing.
      const bool replaces =
          other.start != run.start ||
          other.replica_count != run.replica_count ||
          (replicas[i] == replicas[j] &&
           std::ssize(started[{run.start, run.replica_count}]) ==
               run.replica_count);
      if (other.path == run.path ? j > i : other.time > run.time && replaces)
        valid_until[i] = std::min(valid_until[i], other.start);
    }
  }
  std::erase_if(logs.steps, [&](const LoggedStep& step) {
    return step.position >= valid_until[step.run];
  });
  std::stable_sort(logs.steps.begin(), logs.steps.end(),
                   [](const LoggedStep& a, const LoggedStep& b) {
                     return std::tie(a.position, a.replica) <
                            std::tie(b.position, b.replica);
                   });
}

// The whole global batches of the steps that the logs should cover.
absl::StatusOr<Iterator> IterateLogged(const Dataset& dataset, const Logs& logs,
                                       const VerifyOptions& verify) {
  const LoggedRun& latest = *std::max_element(
      logs.runs.begin(), logs.runs.end(),
      [](const LoggedRun& a, const LoggedRun& b) { return a.time < b.time; });
  Position start = latest.start;
  auto masked = latest.masked;
  for (const LoggedRun& run : logs.runs) {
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
  const bool content =
      verify.content && std::any_of(logs.steps.begin(), logs.steps.end(),
                                    [](const LoggedStep& step) {
                                      return step.content.has_value();
                                    });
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
  internal::Logs logs;
  for (const std::string& path : log_paths)
    ISOFEED_RETURN_IF_ERROR(ReadLog(path, logs));
  internal::DropReplacedSteps(logs);
  if (logs.steps.empty())
    return internal::Invalid("the logs hold no steps; give those of a run");

  ISOFEED_ASSIGN_OR_RETURN(Iterator iterator,
                           internal::IterateLogged(dataset, logs, options));
  internal::Run& run = internal::Access::Of(iterator);
  ISOFEED_ASSIGN_OR_RETURN(const proto::Identity* identity,
                           run.job().Identity());
  ISOFEED_ASSIGN_OR_RETURN(const Fingerprint print,
                           iterator.ComputeFingerprint());
  internal::StepVerifier verifier(logs, run, *identity, print,
                                  options.all_replicas);

  Verdict verdict;
  for (internal::LoggedSteps rest = logs.steps; !rest.empty();
       ++verdict.steps) {
    ISOFEED_ASSIGN_OR_RETURN(const Batch batch, iterator.Next());
    if (!batch || rest[0].position < Position{batch.epoch(), batch.step()}) {
      verdict.fault = verifier.changed_data().value_or(internal::PlaceFault(
          {.description = "this pipeline has no such step"}, rest[0].position,
          rest[0].replica));
      return verdict;
    }
    size_t count = 0;
    while (count < rest.size() &&
           rest[count].position == Position{batch.epoch(), batch.step()})
      ++count;
    verdict.fault = verifier.Check(batch, rest.first(count), verdict.tally);
    if (verdict.fault) return verdict;
    rest.remove_prefix(count);
    verdict.end = {batch.epoch(), batch.step() + 1};
  }
  verdict.fault = verifier.changed_data();
  if (verdict.fault || (!options.epochs && !options.steps) ||
      verdict.steps >= options.steps.value_or(kEndless))
    return verdict;
  ISOFEED_ASSIGN_OR_RETURN(const Batch next, iterator.Next());
  if (next && next.epoch() - logs.steps[0].position.epoch <
                  options.epochs.value_or(kEndless))
    verdict.fault = internal::PlaceFault(
        {.cause = Fault::Cause::kStoppedEarly,
         .description = "all the logs stop before this step"},
        {next.epoch(), next.step()}, logs.steps.back().replica);
  return verdict;
}

}  // namespace isofeed
