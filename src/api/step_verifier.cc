#include "src/api/step_verifier.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "src/api/access.h"

namespace isofeed::internal {

Fault PlaceFault(Fault fault, Position position, int replica) {
  fault.position = position;
  fault.replica = replica;
  fault.description =
      absl::StrCat("replica ", replica, ", epoch ", position.epoch, ", step ",
                   position.step, ": ", fault.description);
  return fault;
}

StepVerifier::StepVerifier(const LogReader& logs, const LoggedStep& first,
                           Run& run, const proto::Identity& identity,
                           Fingerprint print, bool all_replicas)
    : logs_(logs),
      run_(run),
      print_(print),
      all_replicas_(all_replicas),
      changed_sources_(logs.runs().size()),
      count_(logs.runs()[first.run].replica_count) {
  for (const proto::SourceFingerprint& source : identity.sources()) {
    source_ids_.push_back(HashName(source.name()));
    for (size_t i = 0; i < logs.runs().size(); ++i) {
      const auto logged = logs.runs()[i].source_hashes.find(source.name());
      if (logged != logs.runs()[i].source_hashes.end() &&
          logged->second != source.hash())
        changed_sources_[i] = source.name();
    }
  }
}

std::optional<Fault> StepVerifier::Check(const Batch& batch, LoggedSteps lines,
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
        RowsOf({line.replica, logs_.runs()[line.run].replica_count},
               Access::PlanOf(batch).batch_size);
    const RowRange rows = {std::min(owned.begin, batch.global_rows()),
                           std::min(owned.end, batch.global_rows())};
    std::optional<Fault> fault = CheckOrder(line, order, rows);
    if (!fault && line.content && !features.empty())
      fault = CheckContent(line, batch, features, rows, sum);
    all_content_ &= line.content && !features.empty();
    if (fault) return PlaceFault(*fault, position, line.replica);
    if (!changed_data_ && !changed_sources_[line.run].empty())
      changed_data_ = PlaceFault(ChangedData(line), position, line.replica);
    sum += {.elements = line.elements, .order = line.order};
  }
  tally += sum;
  if (!all_content_) tally.content = {};
  return std::nullopt;
}

Fault StepVerifier::ChangedData(const LoggedStep& line) const {
  return {
      .cause = Cause::kChangedData,
      .description = absl::StrCat("its source \"", changed_sources_[line.run],
                                  "\" had other data than is there now")};
}

std::optional<Fault> StepVerifier::CheckCoverage(Position position,
                                                 LoggedSteps lines) {
  for (size_t i = 1; i < lines.size(); ++i) {
    const LoggedStep& line = lines[i];
    const LoggedRun& run = logs_.runs()[line.run];
    const LoggedRun& before = logs_.runs()[lines[i - 1].run];
    if (run.replica_count != before.replica_count)
      return PlaceFault(
          {.description = absl::StrCat(run.path, " counts ", run.replica_count,
                                       " replicas, but ", before.path,
                                       " counts ", before.replica_count)},
          position, line.replica);
    if (run.masked != before.masked)
      return PlaceFault(
          {.cause = Cause::kOtherPipeline,
           .description = absl::StrCat("it masked other records than replica ",
                                       lines[i - 1].replica)},
          position, line.replica);
    if (line.replica != lines[i - 1].replica) continue;
    if (&run == &before)
      return PlaceFault({.cause = Cause::kRepeatedStep,
                         .description = "it used this step twice"},
                        position, line.replica);
    return PlaceFault({.cause = Cause::kDoubledReplica,
                       .description = absl::StrCat(
                           "two processes had this one rank, and wrote ",
                           before.path, " and ", run.path)},
                      position, line.replica);
  }
  if (!lines.empty()) count_ = logs_.runs()[lines[0].run].replica_count;
  const LogReader::LastSteps& last_steps = logs_.last_steps();
  for (int replica = 0; replica < count_; ++replica) {
    if (!lines.empty() && lines.front().replica == replica) {
      lines.remove_prefix(1);
      continue;
    }
    const auto last = last_steps.find({count_, replica});
    if (last != last_steps.end() && last->second > position)
      return PlaceFault(
          {.cause = Cause::kSkippedStep, .description = "it skipped this step"},
          position, replica);
    if (all_replicas_)
      return PlaceFault(
          {.cause = Cause::kMissingReplica,
           .description =
               last == last_steps.end()
                   ? absl::StrCat("this rank of ", count_,
                                  " is missing from the logs")
                   : "its log stops before this step, while others go on"},
          position, replica);
  }
  return std::nullopt;
}

std::optional<Fault> StepVerifier::CheckOrder(const LoggedStep& line,
                                              const RowHashes& order,
                                              RowRange rows) const {
  const LoggedRun& run = logs_.runs()[line.run];
  if (run.seed != print_.seed)
    return Fault{.cause = Cause::kOtherSeed,
                 .description = absl::StrCat("it ran with the seed ", run.seed,
                                             ", not ", print_.seed)};
  if (line.elements == rows.size() && line.order == order.Sum(rows))
    return std::nullopt;
  if (!changed_sources_[line.run].empty()) return ChangedData(line);
  Fault fault = ExplainOrder(order, rows, line.elements, line.order);
  if (fault.rows.empty() && run.pipeline != print_.pipeline)
    return Fault{
        .cause = Cause::kOtherPipeline,
        .description =
            "it ran another pipeline than this one; compare the two specs"};
  return fault;
}

std::optional<Fault> StepVerifier::CheckContent(
    const LoggedStep& line, const Batch& batch,
    const std::vector<RowHashes>& features, RowRange rows, Tally& sum) const {
  const auto mask = batch.mask().values<bool>();
  std::vector<bool> counted(mask.begin(), mask.end());
  const auto& masked = logs_.runs()[line.run].masked;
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
                   .description =
                       absl::StrCat(run_.job().pipeline()->has_maps
                                        ? "the data, or what a map makes of it,"
                                        : "the data",
                                    " has changed: \"", batch.schema()[i].name,
                                    "\" had other bytes in row ", record.row,
                                    " (record ", record.record, " of \"",
                                    run_.source_names()[record.source], "\")")};
    }
  }
  if (logs_.runs()[line.run].pipeline != print_.pipeline)
    return Fault{
        .cause = Cause::kOtherPipeline,
        .description =
            "it had the right records, but ran another pipeline on them"};
  return Fault{.cause = Cause::kChangedData,
               .description =
                   "it had the right records but other bytes: the data or a "
                   "map's code has changed"};
}

}  // namespace isofeed::internal
