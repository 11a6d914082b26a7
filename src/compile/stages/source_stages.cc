#include <algorithm>
#include <utility>

#include "absl/strings/escaping.h"
#include "src/base/features.h"
#include "src/base/status.h"
#include "src/compile/checks.h"
#include "src/compile/provenances.h"
#include "src/compile/sequence_outputs.h"
#include "src/compile/stage_table.h"
#include "src/formats/opening/open.h"
#include "src/load/memory_sources.h"
#include "src/order/indexed.h"

namespace isofeed::internal {

namespace {

absl::Status AddSource(const proto::Stage& stage, const std::string& given_name,
                       Compiler& compiler, Chain& chain) {
  std::string name = given_name;
  if (name.empty()) {
    const uint64_t rank = compiler.NextRank("unnamed " + KindOf(stage));
    name =
        rank == 0 ? KindOf(stage) : absl::StrCat(KindOf(stage), "_", rank + 1);
  }
  if (std::any_of(name.begin(), name.end(),
                  [](unsigned char c) { return c < ' '; })) {
    return Invalid("the name \"", absl::CEscape(name),
                   "\" holds a control character; remove it");
  }
  CompiledPipeline& pipeline = compiler.pipeline();
  const std::string definition = stage.SerializeAsString();
  const auto [known, is_new] = compiler.source_definitions().try_emplace(
      name, Compiler::SourceDefinition{
                static_cast<uint32_t>(pipeline.sources.size()), definition});
  if (is_new) {
    const auto& donor = compiler.options().donor;
    ISOFEED_ASSIGN_OR_RETURN(
        RecordSourcePtr source,
        donor != nullptr ? donor->sources.at(pipeline.sources.size()).records
                         : OpenSource(stage, compiler.code(),
                                      compiler.options().preparation));
    ISOFEED_RETURN_IF_ERROR(CheckRowCount(source->size()));
    ISOFEED_ASSIGN_OR_RETURN(known->second.provenance,
                             ProvenanceOfSource(stage, source));
    pipeline.sources.push_back({name, std::move(source)});
  } else if (known->second.stage_bytes != definition) {
    return Invalid("two different sources are named \"", name,
                   "\"; rename one");
  }
  const uint32_t index = known->second.index;
  const auto leaf = static_cast<uint32_t>(pipeline.leaf_sources.size());
  pipeline.leaf_sources.push_back(index);
  pipeline.leaf_ids.push_back(HashName(name));
  const RecordSourcePtr& source = pipeline.sources[index].records;
  chain.order = MakeLeaf(leaf, source->size());
  chain.branch = {MakeSourceLoader(source, leaf), leaf, leaf + 1};
  chain.source_ids = {HashName(name)};
  chain.provenances = {known->second.provenance};
  pipeline.token_counts.push_back(
      stage.has_tokens()
          ? std::make_shared<RecordTable>(
                leaf, RecordTable::Leaves{RecordTable::Leaf(
                          static_cast<uint32_t>(stage.tokens().length()))})
          : nullptr);
  if (const auto records = compiler.EarlierRecordsOfNextUse(name)) {
    proto::Stage take;
    take.mutable_take()->set_count(*records);
    ISOFEED_RETURN_IF_ERROR(CompileTake(take, compiler, chain));
    AddToProvenances(take, compiler.code(), chain);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<RecordSourcePtr> OpenSource(const proto::Stage& stage,
                                           const BoundCode& code,
                                           const Preparation& preparation) {
  if (stage.has_files()) return OpenFiles(stage.files(), preparation);
  if (stage.has_tokens()) return OpenTokens(stage.tokens(), preparation);
  if (stage.has_range()) {
    const proto::Range& range = stage.range();
    if (static_cast<__int128_t>(range.start()) + range.count() - 1 >
            INT64_MAX ||
        range.count() > kMaxRows) {
      return Invalid("a count of ", range.count(), " from ", range.start(),
                     " overflows int64 or the limit of 2^62 rows; lower it");
    }
    return MakeRangeSource(range.start(), range.count());
  }
  if (!stage.has_custom_source())
    return absl::InternalError("OpenSource does not know this kind of source");
  const auto bound = code.sources.find(stage.custom_source().name());
  if (bound == code.sources.end())
    return NotBound("source", stage.custom_source().name());
  return bound->second;
}

absl::Status CompileRange(const proto::Stage& stage, Compiler& compiler,
                          Chain& chain) {
  return AddSource(stage, stage.range().name(), compiler, chain);
}

absl::Status CompileFiles(const proto::Stage& stage, Compiler& compiler,
                          Chain& chain) {
  return AddSource(stage, stage.files().name(), compiler, chain);
}

absl::Status CompileTokens(const proto::Stage& stage, Compiler& compiler,
                           Chain& chain) {
  ISOFEED_RETURN_IF_ERROR(
      AddSource(stage, stage.tokens().name(), compiler, chain));
  return CompileWindowOutputs(stage.tokens(), compiler, chain);
}

absl::Status CompileCustomSource(const proto::Stage& stage, Compiler& compiler,
                                 Chain& chain) {
  return AddSource(stage, stage.custom_source().name(), compiler, chain);
}

// A zip with a counter, which is a source of its own so that recordings hold
// each row's index.
absl::Status CompileEnumerate(const proto::Stage& stage, Compiler& compiler,
                              Chain& chain) {
  const proto::Enumerate& spec = stage.enumerate();
  if (chain.in_lanes)
    return Invalid(
        "with lanes, each would count by itself here; move it before the first "
        "shuffle, repeat or mixture");
  constexpr int64_t kHighestStart = INT64_MAX - (kMaxRows - 1);
  if (spec.start() > kHighestStart)
    return Invalid("start is ", spec.start(), "; use at most ", kHighestStart);
  proto::Stage range;
  range.mutable_range()->set_name(
      spec.start() == 0 ? "enumerate"
                        : absl::StrCat("enumerate from ", spec.start()));
  range.mutable_range()->set_count(kMaxRows);
  range.mutable_range()->set_start(spec.start());
  Chain counter;
  ISOFEED_RETURN_IF_ERROR(CompileRange(range, compiler, counter));
  compiler.pipeline().counter_leaves.insert(counter.branch.first_leaf);

  // The stage itself says all that the counter depends on.
  chain.provenances.push_back(chain.provenances[0]);
  Schema schema = chain.branch.loader->schema();
  schema.push_back(
      {spec.feature().empty() ? "index" : spec.feature(), DType::kInt64, {}});
  ISOFEED_RETURN_IF_ERROR(ValidateSchema(schema));
  chain.branch = {
      MakeZipLoader({chain.branch, counter.branch}, std::move(schema)),
      chain.branch.first_leaf, counter.branch.end_leaf};
  std::vector<NodePtr> inputs;
  inputs.push_back(std::move(chain.order));
  inputs.push_back(MakeLeaf(counter.branch.first_leaf, kEndless));
  chain.order = MakeZip(std::move(inputs));
  return absl::OkStatus();
}

}  // namespace isofeed::internal

namespace isofeed {

using internal::DatasetAccess;

Dataset Dataset::Enumerate(const std::string& feature, int64_t start) const {
  proto::Stage stage;
  stage.mutable_enumerate();
  if (feature != "index") stage.mutable_enumerate()->set_feature(feature);
  stage.mutable_enumerate()->set_start(start);
  return DatasetAccess::Append(*this, std::move(stage));
}

}  // namespace isofeed
