#include "src/replay/identity.h"

#include <algorithm>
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
    if (i >= hashes.size()) return Refused(parts[i].name, " is new");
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

absl::Status CheckSameSource(const proto::SourceFingerprint& saved,
                             const proto::SourceFingerprint& now,
                             const RecordSource& source) {
  if (saved.hash() == now.hash()) return absl::OkStatus();
  ISOFEED_RETURN_IF_ERROR(CheckSameFiles(saved, now, source));
  if (saved.records() != now.records())
    return Refused("it had ", saved.records(), " records and now has ",
                   now.records());
  return Refused(
      "it has other bytes, features or lengths, or a filter keeps other "
      "records of it");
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
    std::vector<uint64_t> fingerprints(parts.size());
    ISOFEED_RETURN_IF_ERROR(
        ParallelFor(parts.size(), [&, &files = records->identity()](size_t i) {
          ISOFEED_ASSIGN_OR_RETURN(fingerprints[i], files.Fingerprint(i));
          return absl::OkStatus();
        }));
    uint64_t hash = HashName(ToString(records->schema()));
    for (size_t i = 0; i < parts.size(); ++i) {
      const SourcePart& part = parts[i];
      const uint64_t part_hash =
          Mix64(Mix64(part.records + kGoldenGamma) + fingerprints[i]);
      source.add_file_hashes(static_cast<uint32_t>(part_hash));
      source.add_file_records(part.records);
      hash = Mix64(hash + part_hash);
    }
    source.set_hash(hash);
  }
  for (const auto& table : pipeline.tables) {
    uint32_t leaf = table->first_leaf();
    for (const RecordTable::Leaf& own : table->leaves()) {
      proto::SourceFingerprint& source =
          *identity.mutable_sources(pipeline.leaf_sources[leaf++]);
      if (own.values != nullptr)
        source.set_hash(own.values->Hash(source.hash()));
    }
  }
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

absl::Status CheckSameData(const proto::Identity& saved,
                           const proto::Identity& now,
                           const CompiledPipeline& pipeline) {
  std::map<std::string, int> index_of;
  for (int i = 0; i < now.sources_size(); ++i)
    index_of[now.sources(i).name()] = i;
  for (const proto::SourceFingerprint& source : saved.sources()) {
    const auto found = index_of.find(source.name());
    if (found == index_of.end()) continue;
    const proto::SourceFingerprint& current = now.sources(found->second);
    ISOFEED_RETURN_IF_ERROR(
        At(CheckSameSource(source, current,
                           *pipeline.sources[found->second].records),
           "source \"", source.name(), "\" has changed"));
    if (source.uses() != current.uses())
      return Refused("source \"", source.name(), "\" had ", source.uses(),
                     " uses and now has ", current.uses(),
                     ", which renumbers its passes");
  }
  return absl::OkStatus();
}

}  // namespace isofeed::internal
