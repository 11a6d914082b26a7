#include "src/api/proof/step_verifier.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "src/api/access.h"

namespace isofeed::internal {

Fault PlaceFault(Fault fault, Position position, int replica, Peer peer) {
  fault.position = position;
  fault.replica = replica;
  fault.peer = peer.index;
  fault.description = absl::StrCat(
      "replica ", replica,
      peer.count > 1 ? absl::StrCat(", peer ", peer.index) : "", ", epoch ",
      position.epoch, ", step ", position.step, ": ", fault.description);
  return fault;
}

StepVerifier::StepVerifier(const LogReader& logs, const LoggedStep& first,
                           Run& run, const proto::Identity& identity,
                           const std::set<uint64_t>& earlier_hashes,
                           Fingerprint print, bool all_replicas)
    : logs_(logs),
      run_(run),
      print_(print),
      all_replicas_(all_replicas),
      changed_sources_(logs.runs().size()),
      layout_(JobLayout::Of(logs.runs()[first.run])) {
  for (const proto::SourceFingerprint& source : identity.sources()) {
    source_ids_.push_back(HashName(source.name()));
    for (size_t i = 0; i < logs.runs().size(); ++i) {
      const auto logged = logs.runs()[i].source_hashes.find(source.name());
      if (logged != logs.runs()[i].source_hashes.end() &&
          logged->second != source.hash() &&
          !earlier_hashes.contains(logged->second))
        changed_sources_[i] = source.name();
    }
  }
}

std::optional<Fault> StepVerifier::Check(const Batch& batch, LoggedSteps lines,
                                         Tally& tally) {
  const Position position = {batch.epoch(), batch.step()};
  if (auto fault = CheckCoverage(position, lines)) return fault;
  records_ = batch.records();
  const uint64_t first_position = Access::PlanOf(batch).position;
  const RowHashes order = RowHashes::OfRecords(records_, source_ids_,
                                               batch.epoch(), first_position);
  std::vector<RowHashes> features;
  for (size_t i = 0; i < batch.schema().size(); ++i)
    features.push_back(RowHashes::OfFeature(batch, i, first_position));

  Tally sum;
  int counted_replica = -1;
  for (const LoggedStep& line : lines) {
    const RowRange owned =
        RowsOf({line.replica, logs_.runs()[line.run].replica_count},
               Access::PlanOf(batch).batch_size);
    const RowRange rows = {std::min(owned.begin, batch.global_rows()),
                           std::min(owned.end, batch.global_rows())};
    Tally own = {.elements = line.elements, .order = line.order};
    std::optional<Fault> fault = CheckOrder(line, order, rows);
    if (!fault && line.content && !features.empty())
      fault = CheckContent(line, batch, features, rows, own);
    all_content_ &= line.content && !features.empty();
    if (fault) {
      if (const std::string peers = CompareWithPeers(line, lines);
          !peers.empty())
        absl::StrAppend(&fault->description, " (", peers, ")");
      return Blame(*fault, line);
    }
    if (!changed_data_ && !changed_sources_[line.run].empty())
      changed_data_ = Blame(ChangedData(line), line);
    if (std::exchange(counted_replica, line.replica) != line.replica)
      sum += own;
  }
  // Peers' bytes can be compared even where the right ones are not known.
  for (size_t i = 1; layout_.peers > 1 && i < lines.size(); ++i) {
    if (std::string peers = CompareWithPeers(lines[i], lines.first(i));
        !peers.empty())
      return Blame({.cause = Cause::kPeersDiffer, .description = peers},
                   lines[i]);
  }
  tally += sum;
  if (!all_content_) tally.content = {};
  return std::nullopt;
}

Fault StepVerifier::Blame(Fault fault, const LoggedStep& line) const {
  return PlaceFault(std::move(fault), line.position, line.replica,
                    logs_.runs()[line.run].peer);
}

std::string StepVerifier::CompareWithPeers(const LoggedStep& line,
                                           LoggedSteps lines) const {
  for (const LoggedStep* peer = std::ranges::lower_bound(
           lines, line.replica, {}, &LoggedStep::replica);
       peer != lines.end() && peer->replica == line.replica; ++peer) {
    const LoggedStep& other = *peer;
    const bool same_rows =
        other.elements == line.elements && other.order == line.order;
    if (same_rows &&
        (!other.content || !line.content || other.content == line.content))
      continue;
    return absl::StrCat("it got other ", same_rows ? "bytes" : "rows",
                        " than peer ", logs_.PlaceOf(other).peer,
                        " of its replica");
  }
  return "";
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
    const auto counts = [&](const char* what, int own, int other) {
      return Blame({.description =
                        absl::StrCat(run.path, " counts ", own, " ", what,
                                     ", but ", before.path, " counts ", other)},
                   line);
    };
    if (run.replica_count != before.replica_count)
      return counts("replicas", run.replica_count, before.replica_count);
    if (run.peer.count != before.peer.count)
      return counts("peers", run.peer.count, before.peer.count);
    if (run.masked != before.masked)
      return Blame({.cause = Cause::kOtherPipeline,
                    .description = absl::StrCat(
                        "it masked other records than ",
                        line.replica == lines[i - 1].replica
                            ? absl::StrCat("peer ", before.peer.index)
                            : absl::StrCat("replica ", lines[i - 1].replica))},
                   line);
    if (logs_.PlaceOf(line) != logs_.PlaceOf(lines[i - 1])) continue;
    if (&run == &before)
      return Blame({.cause = Cause::kRepeatedStep,
                    .description = "it used this step twice"},
                   line);
    return Blame({.cause = Cause::kDoubledReplica,
                  .description = absl::StrCat(
                      "two processes had this one rank, and wrote ",
                      before.path, " and ", run.path)},
                 line);
  }
  if (!lines.empty()) layout_ = JobLayout::Of(logs_.runs()[lines[0].run]);
  for (int replica = 0; replica < layout_.replicas; ++replica) {
    for (int peer = 0; peer < layout_.peers; ++peer) {
      if (!lines.empty() &&
          logs_.PlaceOf(lines[0]) == JobPlace{replica, peer}) {
        lines.remove_prefix(1);
      } else if (auto fault = CheckAbsence(position, {replica, peer})) {
        return fault;
      }
    }
  }
  return std::nullopt;
}

std::optional<Fault> StepVerifier::CheckAbsence(Position position,
                                                JobPlace place) const {
  const auto last = logs_.last_steps().find({layout_, place});
  const bool has_log = last != logs_.last_steps().end();
  const bool goes_on = has_log && last->second > position;
  if (!goes_on && !all_replicas_) return std::nullopt;
  return PlaceFault(
      {.cause = goes_on ? Cause::kSkippedStep : Cause::kMissingReplica,
       .description =
           goes_on   ? "it skipped this step"
           : has_log ? "its log stops before this step, while others go on"
                     : absl::StrCat("this rank of ",
                                    int64_t{layout_.replicas} * layout_.peers,
                                    " is missing from the logs")},
      position, place.replica, {place.peer, layout_.peers});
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
