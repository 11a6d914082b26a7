// The stages whose rows hold parts of records.

#include <algorithm>
#include <utility>

#include "src/base/features.h"
#include "src/base/status.h"
#include "src/compile/checks.h"
#include "src/compile/history.h"
#include "src/compile/limits.h"
#include "src/compile/provenances.h"
#include "src/compile/sequence_outputs.h"
#include "src/compile/stage_table.h"
#include "src/compile/tables.h"
#include "src/load/piece_loaders.h"
#include "src/prepare/row_totals.h"
#include "src/transforms/pad.h"

namespace isofeed::internal {

namespace {

// Rows that one record may turn into, all of which are planned at once.
constexpr uint64_t kMostPartsOfRecord = uint64_t{1} << 22;

template <typename Spec>
absl::StatusOr<PartsRule> PartsRuleOf(const Spec& spec, Compiler& compiler,
                                      Chain& chain) {
  ISOFEED_ASSIGN_OR_RETURN(
      std::vector<size_t> features,
      FindFeatures(chain.schema(),
                   {spec.features().begin(), spec.features().end()}));
  ISOFEED_RETURN_IF_ERROR(chain.Settle());
  const Schema schema = Subschema(chain.schema(), features);
  ISOFEED_RETURN_IF_ERROR(ValidateSchema(schema));
  for (const Feature& feature : schema) {
    if (feature.shape.empty() || UnitBytes(feature) == 0)
      return Invalid("\"", ToString({feature}),
                     "\" has no length; list the features that have one");
    if (!feature.is_variable() && !schema[0].is_variable() &&
        feature.shape[0] != schema[0].shape[0])
      return Invalid("the lengths in {", ToString(schema),
                     "} differ; list features of one length");
  }
  ISOFEED_ASSIGN_OR_RETURN(TablePtr lengths,
                           LengthsOf(compiler, chain, features[0]));
  ISOFEED_ASSIGN_OR_RETURN(const size_t arity, ArityOf(chain));
  if (chain.order->endless() && lengths->Max() == 0)
    return Invalid("every record of this endless dataset is empty; check \"",
                   schema[0].name, "\"");
  return PartsRule{std::move(features), std::move(lengths), arity};
}

absl::StatusOr<PackRule> PackRuleOf(const proto::Pack& spec) {
  ISOFEED_RETURN_IF_ERROR(
      CheckBetween("length", spec.length(), 1, kMaxRowLength));
  ISOFEED_RETURN_IF_ERROR(CheckBetween("method", spec.method(), 0, 1));
  ISOFEED_RETURN_IF_ERROR(
      CheckBetween("long_documents", spec.long_documents(), 0, 3));
  if (spec.method() == proto::Pack::CONCATENATE &&
      (spec.has_window() || spec.long_documents() > proto::Pack::SPLIT))
    return Invalid(
        "window and long_documents are for method: BEST_FIT; set that, or "
        "leave them out");
  const uint64_t window =
      spec.has_window() ? spec.window() : kDefaultPackWindow;
  ISOFEED_RETURN_IF_ERROR(CheckBetween("window", window, 1, kMaxWindow));
  using Long = PackRule::LongDocuments;
  return PackRule{
      .lengths = nullptr,
      .length = static_cast<uint32_t>(spec.length()),
      .window = static_cast<uint32_t>(window),
      .long_documents =
          spec.long_documents() == proto::Pack::TRUNCATE ? Long::kTruncate
          : spec.long_documents() == proto::Pack::DROP   ? Long::kDrop
                                                         : Long::kSplit};
}

// Whether any record is not empty, and no longer than `length`.
bool AnyFits(const RecordTable& lengths, uint32_t length) {
  const auto fits = [=](uint32_t value) {
    return value > 0 && value <= length;
  };
  std::vector<uint32_t> run;
  for (const RecordTable::Leaf& leaf : lengths.leaves()) {
    if (fits(leaf.constant)) return true;
    for (uint64_t first = 0;
         leaf.values != nullptr && first < leaf.values->size();
         first += run.size()) {
      run.resize(std::min<uint64_t>(leaf.values->size() - first, 1 << 16));
      leaf.values->Copy(first, absl::MakeSpan(run));
      if (std::ranges::any_of(run, fits)) return true;
    }
  }
  return false;
}

// The running totals of the documents' lengths, if their order is always the
// same and the rows of `length` would be too many to list. Otherwise null.
absl::StatusOr<std::shared_ptr<const RunningTotals>> TotalsIfWorthIt(
    const PartsRule& parts, uint32_t length, Compiler& compiler, Chain& chain) {
  const Traits& traits = chain.order->traits();
  if (!traits.stable || traits.scanned || !traits.size) return nullptr;
  if (SaturatingMultiply(*traits.size, 1 + parts.lengths->Mean() / length) <=
      CurrentThresholds().listed_document_rows)
    return nullptr;
  Provenance provenance = JoinedProvenance(chain);
  provenance.method = provenance.method.With(parts.features[0]);
  chain.order->Number();
  return RunningTotalsOf(*chain.order, *parts.lengths, provenance,
                         compiler.options().preparation);
}

// The bytes that pad each of the packed features.
absl::StatusOr<std::vector<std::string>> PackPadding(const proto::Pack& spec,
                                                     const Schema& packed) {
  std::vector<double> values(spec.pad_values().begin(),
                             spec.pad_values().end());
  if (values.size() <= 1)
    values.resize(packed.size(), values.empty() ? 0 : spec.pad_values(0));
  if (values.size() != packed.size())
    return Invalid("there are ", values.size(), " pad_values for ",
                   packed.size(), " features; give one, or one for each");
  std::vector<std::string> padding;
  for (size_t i = 0; i < packed.size(); ++i) {
    ISOFEED_ASSIGN_OR_RETURN(padding.emplace_back(),
                             PaddingBytes(packed[i], values[i]));
  }
  return padding;
}

absl::StatusOr<PackedRow> PackedRowOf(const proto::Pack& spec, Schema packed,
                                      const CompiledPipeline& pipeline,
                                      const LoaderBranch& documents) {
  PackedRow row = {.length = static_cast<uint32_t>(spec.length()),
                   .has_segment_lengths = spec.cu_seqlens()};
  if (spec.has_labels()) {
    ISOFEED_ASSIGN_OR_RETURN(row.labels, LabelRuleOf(spec.labels(), packed));
    packed[row.labels->feature].dtype = row.labels->to;
  }
  ISOFEED_ASSIGN_OR_RETURN(row.padding, PackPadding(spec, packed));
  if (spec.source_ids())
    row.sources.assign(pipeline.leaf_sources.begin() + documents.first_leaf,
                       pipeline.leaf_sources.begin() + documents.end_leaf);
  return row;
}

}  // namespace

absl::Status CompilePack(const proto::Stage& stage, Compiler& compiler,
                         Chain& chain) {
  const proto::Pack& spec = stage.pack();
  ISOFEED_ASSIGN_OR_RETURN(PackRule rule, PackRuleOf(spec));
  ISOFEED_ASSIGN_OR_RETURN(PartsRule parts, PartsRuleOf(spec, compiler, chain));
  rule.lengths = parts.lengths;
  rule.stage_id = compiler.StageId("pack", chain);
  const bool best_fit = spec.method() == proto::Pack::BEST_FIT;
  if (best_fit && spec.long_documents() == proto::Pack::REFUSE)
    ISOFEED_RETURN_IF_ERROR(CheckNoneLonger(
        compiler, chain, parts.features[0], *rule.lengths, rule.length,
        "set long_documents to SPLIT, TRUNCATE or DROP"));
  if (rule.long_documents == PackRule::LongDocuments::kSplit)
    ISOFEED_RETURN_IF_ERROR(CheckNoneLonger(
        compiler, chain, parts.features[0], *rule.lengths,
        kMostPartsOfRecord * rule.length, "read it as token windows"));
  if (rule.long_documents == PackRule::LongDocuments::kDrop &&
      chain.order->endless() && !AnyFits(*rule.lengths, rule.length))
    return Invalid("length is ", rule.length,
                   ", so DROP leaves no document of this endless dataset; "
                   "raise it, or set long_documents to SPLIT or TRUNCATE");

  ISOFEED_ASSIGN_OR_RETURN(
      PackedRow row,
      PackedRowOf(spec, Subschema(chain.schema(), parts.features),
                  compiler.pipeline(), chain.branch));
  for (int i = 0; !spec.pad_values().empty() &&
                  i < static_cast<int>(parts.features.size());
       ++i)
    chain.pad_values[chain.schema()[parts.features[i]].name] =
        spec.pad_values(i % spec.pad_values_size());
  for (uint32_t leaf = chain.branch.first_leaf; leaf < chain.branch.end_leaf;
       ++leaf)
    compiler.pipeline().packed_leaves[leaf] = {chain.branch.end_leaf,
                                               parts.arity};
  ISOFEED_ASSIGN_OR_RETURN(
      chain.branch.loader,
      MakePackLoader(chain.branch.loader, parts, std::move(row)));
  if (spec.source_ids()) chain.pad_values[kSourceIds] = kNoSource;
  ISOFEED_RETURN_IF_ERROR(FinishSequenceOutputs(spec, compiler, chain));
  ISOFEED_ASSIGN_OR_RETURN(rule.earlier_lengths,
                           EarlierPackLengths(compiler, chain));
  if (!rule.earlier_lengths.empty()) {
    chain.order = MakeSplitPack(std::move(chain.order), rule);
    return absl::OkStatus();
  }
  if (best_fit) {
    chain.order = MakeBestFitPack(std::move(chain.order), rule);
    return absl::OkStatus();
  }
  ISOFEED_ASSIGN_OR_RETURN(
      const auto totals, TotalsIfWorthIt(parts, rule.length, compiler, chain));
  chain.order = totals != nullptr
                    ? MakeIndexedPack(std::move(chain.order), rule, totals)
                    : MakeSplitPack(std::move(chain.order), rule);
  return absl::OkStatus();
}

absl::Status CompileUnbatch(const proto::Stage& stage, Compiler& compiler,
                            Chain& chain) {
  const proto::Unbatch& spec = stage.unbatch();
  ISOFEED_ASSIGN_OR_RETURN(PartsRule parts, PartsRuleOf(spec, compiler, chain));
  ISOFEED_RETURN_IF_ERROR(CheckNoneLonger(compiler, chain, parts.features[0],
                                          *parts.lengths, kMostPartsOfRecord,
                                          "store it as several records"));
  chain.branch.loader = MakeUnbatchLoader(chain.branch.loader, parts);
  const uint64_t stage_id = compiler.StageId("unbatch", chain);
  ISOFEED_ASSIGN_OR_RETURN(const auto totals,
                           TotalsIfWorthIt(parts, 1, compiler, chain));
  chain.order =
      totals != nullptr
          ? MakeIndexedUnbatch(std::move(chain.order), parts.lengths, totals)
          : MakeUnbatch(std::move(chain.order), parts.lengths, stage_id);
  return absl::OkStatus();
}

}  // namespace isofeed::internal

namespace isofeed {

using internal::DatasetAccess;

Dataset Dataset::Pack(uint64_t length, const PackOptions& options) const {
  proto::Stage stage;
  proto::Pack& spec = *stage.mutable_pack();
  spec.set_length(length);
  spec.mutable_features()->Assign(options.features.begin(),
                                  options.features.end());
  spec.set_method(static_cast<proto::Pack::Method>(options.method));
  spec.set_long_documents(
      static_cast<proto::Pack::LongDocuments>(options.long_documents));
  if (options.window) spec.set_window(*options.window);
  spec.mutable_pad_values()->Assign(options.pad_values.begin(),
                                    options.pad_values.end());
  internal::DescribeSequenceOutputs(options, spec);
  return DatasetAccess::Append(*this, std::move(stage));
}

Dataset Dataset::Unbatch(const std::vector<std::string>& features) const {
  proto::Stage stage;
  stage.mutable_unbatch()->mutable_features()->Assign(features.begin(),
                                                      features.end());
  return DatasetAccess::Append(*this, std::move(stage));
}

}  // namespace isofeed
