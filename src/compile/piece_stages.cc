// The stages whose rows hold parts of records.

#include <algorithm>
#include <utility>

#include "src/base/features.h"
#include "src/base/status.h"
#include "src/compile/checks.h"
#include "src/compile/limits.h"
#include "src/compile/metadata.h"
#include "src/load/piece_loaders.h"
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
  return std::ranges::any_of(
      lengths.leaves(), [&](const RecordTable::Leaf& leaf) {
        return leaf.values == nullptr ? fits(leaf.constant)
                                      : std::ranges::any_of(*leaf.values, fits);
      });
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

}  // namespace

absl::StatusOr<NodePtr> CompilePack(const proto::Pack& spec, Compiler& compiler,
                                    Chain& chain) {
  ISOFEED_ASSIGN_OR_RETURN(PackRule rule, PackRuleOf(spec));
  ISOFEED_ASSIGN_OR_RETURN(PartsRule parts, PartsRuleOf(spec, compiler, chain));
  rule.lengths = parts.lengths;
  rule.stage_id = compiler.StageId("pack", chain);
  const bool best_fit = spec.method() == proto::Pack::BEST_FIT;
  if (best_fit && spec.long_documents() == proto::Pack::REFUSE)
    ISOFEED_RETURN_IF_ERROR(
        CheckNoneLonger(compiler, chain, *rule.lengths, rule.length,
                        "set long_documents to SPLIT, TRUNCATE or DROP"));
  if (rule.long_documents == PackRule::LongDocuments::kSplit)
    ISOFEED_RETURN_IF_ERROR(CheckNoneLonger(compiler, chain, *rule.lengths,
                                            kMostPartsOfRecord * rule.length,
                                            "read it as token windows"));
  if (rule.long_documents == PackRule::LongDocuments::kDrop &&
      chain.order->endless() && !AnyFits(*rule.lengths, rule.length))
    return Invalid("length is ", rule.length,
                   ", so DROP leaves no document of this endless dataset; "
                   "raise it, or set long_documents to SPLIT or TRUNCATE");

  ISOFEED_ASSIGN_OR_RETURN(
      std::vector<std::string> padding,
      PackPadding(spec, Subschema(chain.schema(), parts.features)));
  ISOFEED_ASSIGN_OR_RETURN(chain.branch.loader,
                           MakePackLoader(chain.branch.loader, std::move(parts),
                                          rule.length, std::move(padding)));
  return (best_fit ? MakeBestFitPack : MakeSplitPack)(std::move(chain.order),
                                                      rule);
}

absl::StatusOr<NodePtr> CompileUnbatch(const proto::Unbatch& spec,
                                       Compiler& compiler, Chain& chain) {
  ISOFEED_ASSIGN_OR_RETURN(PartsRule parts, PartsRuleOf(spec, compiler, chain));
  ISOFEED_RETURN_IF_ERROR(CheckNoneLonger(compiler, chain, *parts.lengths,
                                          kMostPartsOfRecord,
                                          "store it as several records"));
  chain.branch.loader = MakeUnbatchLoader(chain.branch.loader, parts);
  return MakeUnbatch(std::move(chain.order), parts.lengths,
                     compiler.StageId("unbatch", chain));
}

}  // namespace isofeed::internal
