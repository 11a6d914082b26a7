#include "src/replay/identity.h"

#include <algorithm>
#include <deque>
#include <map>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "google/protobuf/util/message_differencer.h"
#include "src/base/parallel_for.h"
#include "src/base/status.h"
#include "src/replay/canonical.h"
#include "src/replay/preamble.h"
#include "src/rng/hash.h"

namespace isofeed::internal {

namespace {

absl::Status CheckSameFiles(const proto::SourceFingerprint& saved,
                            const proto::SourceFingerprint& now,
                            const RecordSource& source) {
  if (saved.file_hashes().empty() ||
      saved.file_records_size() != saved.file_hashes_size())
    return absl::OkStatus();
  const std::vector<SourcePart>& parts = source.identity().parts();
  if (parts.empty() || parts[0].name.empty()) return absl::OkStatus();
  const auto& hashes = saved.file_hashes();
  for (int i = 0; i < now.file_hashes_size(); ++i) {
    if (i < hashes.size() && hashes[i] == now.file_hashes(i)) continue;
    const auto moved =
        std::find(hashes.begin(), hashes.end(), now.file_hashes(i));
    if (moved != hashes.end() && i < hashes.size())
      return Refused(parts[i].name, " is file ", i + 1, " of ", parts.size(),
                     ", but holds what was file ", moved - hashes.begin() + 1,
                     " of ", hashes.size());
    if (i >= hashes.size()) return absl::OkStatus();
    if (now.file_hashes_size() > hashes.size() &&
        std::count(now.file_hashes().begin() + i + 1, now.file_hashes().end(),
                   hashes[i]) > 0)
      return Refused(parts[i].name, " is new, but comes before older files");
    if (saved.file_records(i) != parts[i].records)
      return Refused(parts[i].name, " had ", saved.file_records(i),
                     " records and now has ", parts[i].records);
    return Refused(parts[i].name, " has other bytes");
  }
  if (hashes.size() > now.file_hashes_size())
    return Refused("it had ", hashes.size(), " files, but those after ",
                   parts.back().name, " are gone");
  return absl::OkStatus();
}

absl::Status DescribeChange(const proto::SourceFingerprint& saved,
                            const proto::SourceFingerprint& now,
                            const RecordSource& source) {
  ISOFEED_RETURN_IF_ERROR(CheckSameFiles(saved, now, source));
  if (saved.records() != now.records())
    return Refused("it had ", saved.records(), " records and now has ",
                   now.records());
  return Refused(
      "it has other bytes, features or lengths, or a filter keeps other "
      "records of it");
}

// Of the record count and the fingerprint of each of a source's first parts.
absl::StatusOr<std::vector<uint64_t>> HashesOfParts(const SourceIdentity& files,
                                                    size_t count) {
  std::vector<uint64_t> hashes(count);
  ISOFEED_RETURN_IF_ERROR(ParallelFor(count, [&](size_t i) {
    ISOFEED_ASSIGN_OR_RETURN(const uint64_t fingerprint, files.Fingerprint(i));
    hashes[i] =
        Mix64(Mix64(files.parts()[i].records + kGoldenGamma) + fingerprint);
    return absl::OkStatus();
  }));
  return hashes;
}

uint64_t HashOfFiles(const Schema& schema, absl::Span<const uint64_t> parts) {
  uint64_t hash = HashName(ToString(schema));
  for (const uint64_t part : parts) hash = Mix64(hash + part);
  return hash;
}

// Calls `visit` on the values of each table for each leaf, with the index of
// the leaf's source.
template <typename Visitor>
void ForEachTable(const CompiledPipeline& pipeline, const Visitor& visit) {
  for (const auto& table : pipeline.tables) {
    uint32_t leaf = table->first_leaf();
    for (const RecordTable::Leaf& own : table->leaves()) {
      const uint32_t source = pipeline.leaf_sources[leaf++];
      if (own.values != nullptr) visit(source, *own.values);
    }
  }
}

}  // namespace

absl::StatusOr<proto::Identity> IdentityOf(const CompiledPipeline& pipeline,
                                           uint64_t seed) {
  proto::Identity identity;
  *identity.mutable_pipeline() = Canonical(pipeline.spec, pipeline);
  identity.mutable_pipeline()->set_seed(seed);
  for (const auto& [name, records] : pipeline.sources) {
    proto::SourceFingerprint& source = *identity.add_sources();
    source.set_name(name);
    source.set_records(records->size());
    const std::vector<SourcePart>& parts = records->identity().parts();
    ISOFEED_ASSIGN_OR_RETURN(const std::vector<uint64_t> hashes,
                             HashesOfParts(records->identity(), parts.size()));
    for (size_t i = 0; i < parts.size(); ++i) {
      source.add_file_hashes(static_cast<uint32_t>(hashes[i]));
      source.add_file_records(parts[i].records);
    }
    source.set_hash(HashOfFiles(records->schema(), hashes));
  }
  ForEachTable(pipeline, [&](uint32_t index, const RecordValues& values) {
    proto::SourceFingerprint& source = *identity.mutable_sources(index);
    source.set_hash(values.Hash(source.hash()));
  });
  for (const uint32_t index : pipeline.leaf_sources)
    identity.mutable_sources(index)->set_uses(identity.sources(index).uses() +
                                              1);
  return identity;
}

uint64_t PipelineHash(const proto::Identity& identity) {
  proto::Pipeline stages = identity.pipeline();
  stages.clear_seed();
  return HashName(stages.SerializeAsString());
}

uint64_t IdentityHash(const proto::Identity& identity) {
  uint64_t hash = Mix64(PipelineHash(identity) + identity.pipeline().seed());
  for (const proto::SourceFingerprint& source : identity.sources())
    hash = Mix64(hash + source.hash());
  return hash;
}

absl::StatusOr<std::vector<uint64_t>> EarlierHashesOfSource(
    const CompiledPipeline& pipeline, uint32_t source, uint64_t records) {
  const RecordSource& all = *pipeline.sources[source].records;
  const std::vector<SourcePart>& parts = all.identity().parts();
  std::vector<size_t> part_counts;
  for (uint64_t count = 0, sum = 0; count < parts.size() && sum <= records;
       sum += parts[count++].records) {
    if (sum == records) part_counts.push_back(count);
  }
  std::vector<uint64_t> hashes;
  if (part_counts.empty()) return hashes;
  ISOFEED_RETURN_IF_ERROR(Guarded([&]() -> absl::Status {
    ISOFEED_ASSIGN_OR_RETURN(const std::vector<uint64_t> of_parts,
                             HashesOfParts(all.identity(), part_counts.back()));
    for (const size_t count : part_counts) {
      uint64_t& hash = hashes.emplace_back(
          HashOfFiles(all.schema(), {of_parts.data(), count}));
      ForEachTable(pipeline, [&](uint32_t index, const RecordValues& values) {
        if (index == source)
          hash = values.HashOfFirst(std::min(records, values.size()), hash);
      });
    }
    return absl::OkStatus();
  }));
  return hashes;
}

absl::Status CheckSameStages(proto::Pipeline saved, proto::Pipeline now) {
  constexpr size_t kLongestReport = 600;
  saved.clear_seed();
  now.clear_seed();
  std::string report;
  {
    google::protobuf::util::MessageDifferencer differencer;
    differencer.ReportDifferencesToString(&report);
    if (differencer.Compare(saved, now)) return absl::OkStatus();
  }
  report =
      absl::StrReplaceAll(absl::StripAsciiWhitespace(report), {{"\n", "; "}});
  if (report.size() > kLongestReport)
    report.replace(kLongestReport, std::string::npos, "...");
  return Refused("the pipeline has changed (", report, ")");
}

absl::StatusOr<std::vector<GrownSource>> CompareData(
    const proto::Identity& saved, const proto::Identity& now,
    const CompiledPipeline& pipeline) {
  std::vector<GrownSource> grown;
  std::map<std::string, int> index_of;
  for (int i = 0; i < now.sources_size(); ++i)
    index_of[now.sources(i).name()] = i;
  for (const proto::SourceFingerprint& source : saved.sources()) {
    const auto found = index_of.find(source.name());
    if (found == index_of.end()) continue;
    const proto::SourceFingerprint& current = now.sources(found->second);
    if (source.hash() != current.hash()) {
      const auto index = static_cast<uint32_t>(found->second);
      ISOFEED_ASSIGN_OR_RETURN(
          const std::vector<uint64_t> earlier,
          EarlierHashesOfSource(pipeline, index, source.records()));
      if (std::ranges::count(earlier, source.hash()) == 0)
        return At(
            DescribeChange(source, current, *pipeline.sources[index].records),
            "source \"", source.name(), "\" has changed");
      if (source.records() < current.records())
        grown.push_back({index, source.records()});
    }
    if (source.uses() != current.uses())
      return Refused("source \"", source.name(), "\" had ", source.uses(),
                     " uses and now has ", current.uses(),
                     ", which renumbers its passes");
  }
  return grown;
}

std::vector<uint32_t> MatchLeaves(const proto::Identity& earlier,
                                  absl::Span<const uint32_t> earlier_sources,
                                  const proto::Identity& later,
                                  absl::Span<const uint32_t> later_sources) {
  // A leaf is known by its source's name, and its rank among that one's uses.
  std::map<std::string, std::deque<uint32_t>> leaves;
  for (uint32_t leaf = 0; leaf < later_sources.size(); ++leaf)
    leaves[later.sources(later_sources[leaf]).name()].push_back(leaf);
  std::vector<uint32_t> matches;
  for (const uint32_t source : earlier_sources) {
    uint32_t& match = matches.emplace_back(UINT32_MAX);
    if (source >= static_cast<uint32_t>(earlier.sources_size())) continue;
    std::deque<uint32_t>& uses = leaves[earlier.sources(source).name()];
    if (uses.empty()) continue;
    match = uses.front();
    uses.pop_front();
  }
  return matches;
}

}  // namespace isofeed::internal
