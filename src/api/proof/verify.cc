#include "isofeed/pipeline/verify.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "src/api/access.h"
#include "src/api/proof/step_verifier.h"
#include "src/api/running/run.h"
#include "src/base/log.h"
#include "src/base/status.h"
#include "src/replay/identity.h"
#include "src/replay/log_reader.h"

namespace isofeed {

namespace internal {
namespace {

// The whole global batches of the logged job, from a step on.
absl::StatusOr<Iterator> IterateFrom(Position start, bool content,
                                     const Dataset& dataset,
                                     const LogReader& logs,
                                     const LoggedRun& latest,
                                     const VerifyOptions& verify) {
  auto masked = latest.masked;
  for (const LoggedRun& run : logs.runs()) {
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
  return content ? dataset.Iterate(options) : dataset.IterateOrder(options);
}

// The steps that the logs should cover. Where the job gained a stage or changed
// its pack length, the steps before that come without payloads, as today's
// stages would give other bytes for them.
struct ExpectedSteps {
  absl::StatusOr<Batch> Next() {
    if (!is_past_change) {
      absl::StatusOr<Batch> batch = from_start.Next();
      is_past_change = from_change && batch.ok() && *batch &&
                       Position{batch->epoch(), batch->step()} >= change;
      if (!is_past_change) return batch;
    }
    return from_change->Next();
  }

  Iterator from_start;
  Position change = {};
  std::optional<Iterator> from_change = {};
  bool is_past_change = false;
};

absl::StatusOr<ExpectedSteps> IterateLogged(Dataset dataset,
                                            const LogReader& logs,
                                            const VerifyOptions& verify) {
  const LoggedRun& latest =
      *std::ranges::max_element(logs.runs(), {}, &LoggedRun::time);
  const Position start =
      std::ranges::min_element(logs.runs(), {}, &LoggedRun::start)->start;
  if (!latest.history.empty()) dataset = dataset.WithHistory(latest.history);
  const bool content = verify.content && logs.has_content();
  const Position change = latest.content_since;
  ISOFEED_ASSIGN_OR_RETURN(Iterator from_start,
                           IterateFrom(start, content && change <= start,
                                       dataset, logs, latest, verify));
  ExpectedSteps steps = {std::move(from_start), change};
  if (!content || change <= start) return steps;
  LogWarning(
      absl::StrCat("the job's stages began to give other bytes at epoch ",
                   change.epoch, ", step ", change.step,
                   ", so only the order of the steps before that is verified"));
  ISOFEED_ASSIGN_OR_RETURN(
      steps.from_change,
      IterateFrom(change, /*content=*/true, dataset, logs, latest, verify));
  return steps;
}

// The hashes that the job's sources had before they grew.
absl::StatusOr<std::set<uint64_t>> EarlierSourceHashes(const Job& job) {
  std::set<uint64_t> hashes;
  for (const auto& growth : job.pipeline()->spec.history().growth()) {
    ISOFEED_ASSIGN_OR_RETURN(const uint32_t source,
                             job.FindSource({growth.source(), 0}));
    ISOFEED_ASSIGN_OR_RETURN(
        const std::vector<uint64_t> earlier,
        EarlierHashesOfSource(*job.pipeline(), source, growth.records()));
    hashes.insert(earlier.begin(), earlier.end());
  }
  return hashes;
}

}  // namespace
}  // namespace internal

absl::StatusOr<Tally> ExpectedTally(const Dataset& dataset,
                                    const IterateOptions& options) {
  ISOFEED_ASSIGN_OR_RETURN(const internal::Job job,
                           internal::Job::CreateFinite(dataset, options));
  return job.PlanTally(*job.MakeSteps(options.replica));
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

  ISOFEED_ASSIGN_OR_RETURN(internal::ExpectedSteps expected,
                           internal::IterateLogged(dataset, logs, options));
  internal::Run& run = internal::Access::Of(expected.from_start);
  ISOFEED_ASSIGN_OR_RETURN(const proto::Identity* identity,
                           run.job().Identity());
  ISOFEED_ASSIGN_OR_RETURN(const Fingerprint print,
                           run.job().ComputeFingerprint());
  ISOFEED_ASSIGN_OR_RETURN(const std::set<uint64_t> earlier_hashes,
                           internal::EarlierSourceHashes(run.job()));
  internal::StepVerifier verifier(logs, lines[0], run, *identity,
                                  earlier_hashes, print, options.all_replicas);

  const uint64_t first_epoch = lines[0].position.epoch;
  int last_replica = 0;
  Verdict verdict;
  for (; !lines.empty(); ++verdict.steps) {
    ISOFEED_ASSIGN_OR_RETURN(const Batch batch, expected.Next());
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
  ISOFEED_ASSIGN_OR_RETURN(const Batch next, expected.Next());
  if (next && next.epoch() - first_epoch < options.epochs.value_or(kEndless))
    verdict.fault = internal::PlaceFault(
        {.cause = Fault::Cause::kStoppedEarly,
         .description = "all the logs stop before this step"},
        {next.epoch(), next.step()}, last_replica);
  return verdict;
}

}  // namespace isofeed
