#include "isofeed/pipeline/verify.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "src/api/access.h"
#include "src/api/run.h"
#include "src/base/status.h"
#include "src/replay/log_format.h"
#include "src/replay/row_hashes.h"

namespace isofeed {

namespace internal {
namespace {

using Cause = Fault::Cause;
using LoggedSteps = absl::Span<const LoggedStep>;

Fault Place(Fault fault, Position position, int replica) {
  fault.position = position;
  fault.replica = replica;
  fault.description =
      absl::StrCat("replica ", replica, ", epoch ", position.epoch, ", step ",
                   position.step, ": ", fault.description);
  return fault;
}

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
                            .replay = verify.replay,
                            .skipped_steps = latest.skipped};
  for (const auto& [source, record] : masked)
    options.masked_records.push_back({source, record});
  const bool content =
      verify.content && std::any_of(logs.steps.begin(), logs.steps.end(),
                                    [](const LoggedStep& step) {
                                      return step.content.has_value();
                                    });
  return content ? dataset.Iterate(options) : dataset.IterateOrder(options);
}

// Compares each step's log lines with the batch that the step must have been.
class Verifier {
 public:
  Verifier(const Logs& logs, Run& run, const proto::Identity& identity,
           Fingerprint print, bool whole_job)
      : logs_(logs),
        run_(run),
        print_(print),
        whole_job_(whole_job),
        changed_sources_(logs.runs.size()) {
    for (const proto::SourceFingerprint& source : identity.sources()) {
      source_ids_.push_back(HashName(source.name()));
      for (size_t i = 0; i < logs.runs.size(); ++i) {
        const auto logged = logs.runs[i].source_hashes.find(source.name());
        if (logged != logs.runs[i].source_hashes.end() &&
            logged->second != source.hash())
          changed_sources_[i] = source.name();
      }
    }
    for (const LoggedStep& step : logs.steps)
      last_steps_[{logs.runs[step.run].replica_count, step.replica}] =
          step.position;
  }

  std::optional<Fault> Check(const Batch& batch, LoggedSteps lines,
                             Tally& tally) {
    const Position position = {batch.epoch(), batch.step()};
    if (auto fault = CheckCoverage(position, lines)) return fault;
    records_ = batch.records();
    const uint64_t first_position =
        batch.step() * run_.job().pipeline()->order.batch_size;
    const RowHashes order = RowHashes::OfRecords(records_, source_ids_,
                                                 batch.epoch(), first_position);
    std::vector<RowHashes> features;
    for (size_t i = 0; i < batch.schema().size(); ++i)
      features.push_back(RowHashes::OfFeature(batch, i, first_position));

    Tally sum;
    for (const LoggedStep& line : lines) {
      const RowRange owned =
          RowsOf({line.replica, logs_.runs[line.run].replica_count},
                 Access::PlanOf(batch).batch_size);
      const RowRange rows = {std::min(owned.begin, batch.global_rows()),
                             std::min(owned.end, batch.global_rows())};
      std::optional<Fault> fault = CheckOrder(line, order, rows);
      if (!fault && line.content && !features.empty())
        fault = CheckContent(line, batch, features, rows, sum);
      if (fault) return Place(*fault, position, line.replica);
      if (!changed_data_ && !changed_sources_[line.run].empty())
        changed_data_ = Place(ChangedData(line), position, line.replica);
      sum += {.elements = line.elements, .order = line.order};
    }
    tally += sum;
    return std::nullopt;
  }

  // Data that differs although no checksum did, as order checksums cannot.
  const std::optional<Fault>& changed_data() const { return changed_data_; }

 private:
  Fault ChangedData(const LoggedStep& line) const {
    return {
        .cause = Cause::kChangedData,
        .description = absl::StrCat("its source \"", changed_sources_[line.run],
                                    "\" had other data than is there now")};
  }

  std::optional<Fault> CheckCoverage(Position position, LoggedSteps lines) {
    for (size_t i = 1; i < lines.size(); ++i) {
      const LoggedStep& line = lines[i];
      const LoggedRun& run = logs_.runs[line.run];
      const LoggedRun& before = logs_.runs[lines[i - 1].run];
      if (run.replica_count != before.replica_count)
        return Place(
            {.description = absl::StrCat(
                 run.path, " counts ", run.replica_count, " replicas, but ",
                 before.path, " counts ", before.replica_count)},
            position, line.replica);
      if (run.masked != before.masked)
        return Place({.cause = Cause::kOtherPipeline,
                      .description =
                          absl::StrCat("it masked other records than replica ",
                                       lines[i - 1].replica)},
                     position, line.replica);
      if (line.replica != lines[i - 1].replica) continue;
      if (&run == &before)
        return Place({.cause = Cause::kRepeatedStep,
                      .description = "it used this step twice"},
                     position, line.replica);
      return Place({.cause = Cause::kDoubledReplica,
                    .description = absl::StrCat(
                        "two processes had this one rank, and wrote ",
                        before.path, " and ", run.path)},
                   position, line.replica);
    }
    if (!lines.empty() || count_ == 0)
      count_ = logs_.runs[(lines.empty() ? logs_.steps[0] : lines[0]).run]
                   .replica_count;
    for (int replica = 0; replica < count_; ++replica) {
      if (!lines.empty() && lines.front().replica == replica) {
        lines.remove_prefix(1);
        continue;
      }
      const auto last = last_steps_.find({count_, replica});
      if (last != last_steps_.end() && last->second > position)
        return Place({.cause = Cause::kSkippedStep,
                      .description = "it skipped this step"},
                     position, replica);
      if (whole_job_)
        return Place(
            {.cause = Cause::kMissingReplica,
             .description =
                 last == last_steps_.end()
                     ? absl::StrCat("this rank of ", count_,
                                    " is missing from the logs")
                     : "its log stops before this step, while others go on"},
            position, replica);
    }
    return std::nullopt;
  }

  std::optional<Fault> CheckOrder(const LoggedStep& line,
                                  const RowHashes& order, RowRange rows) const {
    const LoggedRun& run = logs_.runs[line.run];
    if (run.seed != print_.seed)
      return Fault{
          .cause = Cause::kOtherSeed,
          .description = absl::StrCat("it ran with the seed ", run.seed,
                                      ", not ", print_.seed)};
    if (line.elements == rows.size() && line.order == order.Sum(rows))
      return std::nullopt;
    if (!changed_sources_[line.run].empty()) return ChangedData(line);
    Fault fault = ExplainOrder(order, rows, line.elements, line.order);
    if (fault.rows.empty() && run.pipeline != print_.pipeline)
      return Fault{.cause = Cause::kOtherPipeline,
                   .description = "it ran another pipeline than this one"};
    return fault;
  }

  std::optional<Fault> CheckContent(const LoggedStep& line, const Batch& batch,
                                    const std::vector<RowHashes>& features,
                                    RowRange rows, Tally& sum) const {
    const auto mask = batch.mask().values<bool>();
    std::vector<bool> counted(mask.begin(), mask.end());
    const auto& masked = logs_.runs[line.run].masked;
    for (size_t i = 0; !masked.empty() && i < records_.size(); ++i) {
      if (masked.contains(
              {run_.source_names()[records_[i].source], records_[i].record}))
        counted[records_[i].row] = false;
    }
    Checksum expected;
    for (uint64_t row = rows.begin; row < rows.end; ++row) {
      sum.masked += counted[row] ? 0 : 1;
      for (size_t i = 0; counted[row] && i < features.size(); ++i)
        expected += features[i].Term(row);
    }
    sum.content += expected;
    if (expected == line.content) return std::nullopt;

    for (const RecordRef& record : records_) {
      for (size_t i = 0; i < features.size() && record.row >= rows.begin &&
                         record.row < rows.end;
           ++i) {
        if (!features[i].SoleChange(record.row, expected, *line.content))
          continue;
        return Fault{.cause = Cause::kChangedData,
                     .rows = {record.row},
                     .description = absl::StrCat(
                         "the data has changed: \"", batch.schema()[i].name,
                         "\" had other bytes in row ", record.row, " (record ",
                         record.record, " of \"",
                         run_.source_names()[record.source], "\")")};
      }
    }
    if (logs_.runs[line.run].pipeline != print_.pipeline)
      return Fault{
          .cause = Cause::kOtherPipeline,
          .description =
              "it had the right records, but ran another pipeline on them"};
    return Fault{.cause = Cause::kChangedData,
                 .description =
                     "it had the right records but other bytes: the data or a "
                     "map's code has changed"};
  }

  const Logs& logs_;
  Run& run_;
  Fingerprint print_;
  bool whole_job_;
  std::vector<uint64_t> source_ids_;
  // For each run, a source whose data differs from that at hand.
  std::vector<std::string> changed_sources_;
  // The last step of each (replica count, replica).
  std::map<std::pair<int, int>, Position> last_steps_;
  int count_ = 0;
  std::vector<RecordRef> records_;
  std::optional<Fault> changed_data_;
};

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
  internal::Verifier verifier(logs, run, *identity, print, options.whole_job);

  Verdict verdict;
  for (internal::LoggedSteps rest = logs.steps; !rest.empty();
       ++verdict.steps) {
    ISOFEED_ASSIGN_OR_RETURN(const Batch batch, iterator.Next());
    if (!batch || rest[0].position < Position{batch.epoch(), batch.step()}) {
      verdict.fault = verifier.changed_data().value_or(
          internal::Place({.description = "this pipeline has no such step"},
                          rest[0].position, rest[0].replica));
      return verdict;
    }
    size_t count = 0;
    while (count < rest.size() &&
           rest[count].position == Position{batch.epoch(), batch.step()})
      ++count;
    verdict.fault = verifier.Check(batch, rest.first(count), verdict.tally);
    if (verdict.fault) return verdict;
    rest.remove_prefix(count);
  }
  verdict.fault = verifier.changed_data();
  return verdict;
}

}  // namespace isofeed
