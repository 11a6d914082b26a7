#include "isofeed/pipeline/prepare.h"

#include <climits>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <optional>

#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "isofeed/sharding/replica.h"
#include "src/base/clock.h"
#include "src/base/interrupt.h"
#include "src/base/parallel_for.h"
#include "src/base/status.h"
#include "src/compile/description.h"
#include "src/compile/snapshots.h"
#include "src/replay/identity.h"

namespace isofeed {

namespace internal {
namespace {

// Passes the progress on ten times a second, and says whether the user has
// asked to stop.
std::function<bool()> ProgressReporter(const PrepareOptions& options,
                                       const Progress& progress) {
  return [&options, &progress, due = int64_t{0}]() mutable {
    constexpr int64_t kNanosecondsApart = 100'000'000;
    if (!options.on_progress || CoarseNow() < due) return false;
    due = CoarseNow() + kNanosecondsApart;
    const Progress::State state = progress.state();
    return !options.on_progress(
        {state.activity, state.unit_name(), state.done, state.total});
  };
}

// Empty outside an array.
absl::StatusOr<std::optional<Replica>> PlaceInSlurmArray() {
  if (std::getenv("SLURM_ARRAY_TASK_ID") == nullptr) return std::nullopt;
  const auto number = [](const char* name, int otherwise) {
    const char* text = std::getenv(name);
    return text == nullptr || absl::SimpleAtoi(text, &otherwise) ? otherwise
                                                                 : -1;
  };
  const int id = number("SLURM_ARRAY_TASK_ID", -1);
  const int count = number("SLURM_ARRAY_TASK_COUNT", -1);
  const int lowest = number("SLURM_ARRAY_TASK_MIN", 0);
  const int step = number("SLURM_ARRAY_TASK_STEP", 1);
  const int highest = number("SLURM_ARRAY_TASK_MAX", -1);
  if (count < 1 || step < 1 || lowest < 0 || id < lowest ||
      (id - lowest) / step >= count ||
      (highest >= 0 && (highest - lowest) / step != count - 1))
    return Invalid("SLURM_ARRAY_TASK_ID is ",
                   std::getenv("SLURM_ARRAY_TASK_ID"),
                   ", but the other SLURM_ARRAY_TASK variables do not give one "
                   "even range of "
                   "tasks; submit the array as in --array=0-63, or give the "
                   "task and the number of tasks yourself");
  return Replica{(id - lowest) / step, count};
}

absl::StatusOr<PrepareResult> PrepareDataset(const Dataset& dataset,
                                             const PrepareOptions& options) {
  if (options.tasks < 1 || options.task < 0 || options.task >= options.tasks)
    return Invalid("this is task ", options.task, " of ", options.tasks,
                   "; number the tasks from 0 to one below their count");
  if (options.threads < 0)
    return Invalid("threads is ", options.threads,
                   "; use 1 or more, or 0 for every core");
  CompileOptions compile = {
      .preparation = {.task = options.task,
                      .tasks = options.tasks,
                      .is_explicit = true,
                      .leaves_other_shares = options.own_share_only}};
  for (const RecordId& record : options.masked_records)
    compile.masked[record.source].insert(record.record);
  if (options.on_progress) compile.preparation.progress->Hide();
  const ThreadLimitScope threads(options.threads);
  const InterruptScope interrupt(
      ProgressReporter(options, *compile.preparation.progress));
  const auto pipeline = DatasetAccess::Compiled(dataset, compile);
  if (WaitsForOtherTasks(pipeline.status()))
    return PrepareResult{.complete = false};
  ISOFEED_RETURN_IF_ERROR(pipeline.status());
  // This stores the hashes of the tables, which each checkpoint holds.
  ISOFEED_RETURN_IF_ERROR(
      Guarded([&] { return IdentityOf(**pipeline, /*seed=*/0).status(); }));
  return PrepareResult{};
}

}  // namespace
}  // namespace internal

absl::Status TakeTaskFromLauncher(PrepareOptions& options) {
  ISOFEED_ASSIGN_OR_RETURN(const Launch launch, DiscoverLaunch());
  ISOFEED_ASSIGN_OR_RETURN(const std::optional<Replica> member,
                           internal::PlaceInSlurmArray());
  const Replica array = member.value_or(Replica{});
  if (array.count > INT_MAX / launch.replica.count)
    return internal::Invalid("an array of ", array.count, " jobs with ",
                             launch.replica.count,
                             " tasks each is too large; use fewer");
  options.task = array.index * launch.replica.count + launch.replica.index;
  options.tasks = array.count * launch.replica.count;
  options.own_share_only = member.has_value();
  return absl::OkStatus();
}

absl::StatusOr<PrepareResult> Prepare(const Dataset& dataset,
                                      const PrepareOptions& options) {
  return internal::PrepareDataset(dataset, options);
}

}  // namespace isofeed
