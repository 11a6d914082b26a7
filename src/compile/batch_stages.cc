#include <algorithm>
#include <map>
#include <utility>

#include "src/base/features.h"
#include "src/base/status.h"
#include "src/compile/checks.h"
#include "src/compile/compiler.h"
#include "src/compile/limits.h"
#include "src/compile/metadata.h"
#include "src/transforms/pad.h"

namespace isofeed::internal {

namespace {

absl::Status SetShape(uint64_t size, int remainder, BatchedOrder& order) {
  ISOFEED_RETURN_IF_ERROR(CheckBetween("size", size, 1, kMaxBatchRows));
  ISOFEED_RETURN_IF_ERROR(CheckBetween("remainder", remainder, 0, 2));
  order.batch_size = size;
  order.remainder = static_cast<Remainder>(remainder);
  return absl::OkStatus();
}

// Pads every variable-length feature. `known` has lengths that need not be
// measured again.
template <typename Spec>
absl::Status CompilePadding(const Spec& spec,
                            const std::map<size_t, TablePtr>& known,
                            Compiler& compiler, Chain& chain) {
  const uint64_t multiple = spec.has_multiple() ? spec.multiple() : 1;
  ISOFEED_RETURN_IF_ERROR(CheckBetween("multiple", multiple, 1, kMaxRowLength));
  const Schema schema = chain.schema();
  std::map<size_t, proto::Padding> paddings;
  for (const proto::Padding& padding : spec.padding()) {
    ISOFEED_ASSIGN_OR_RETURN(const size_t feature,
                             FindSequence(schema, padding.feature()));
    if (!schema[feature].is_variable())
      return Invalid(
          "\"", ToString({schema[feature]}),
          "\" has a fixed shape; pad only features whose length varies");
    if (!paddings.emplace(feature, padding).second)
      return Invalid("\"", schema[feature].name,
                     "\" has two paddings; keep one");
    ISOFEED_RETURN_IF_ERROR(
        CheckBetween("length", padding.length(), 0, kMaxRowLength));
  }

  CompiledPipeline& pipeline = compiler.pipeline();
  std::vector<std::string> values;
  for (size_t feature = 0; feature < schema.size(); ++feature) {
    if (!schema[feature].is_variable()) continue;
    PadRule rule = {static_cast<uint32_t>(paddings[feature].length()),
                    known.contains(feature) ? known.at(feature) : nullptr,
                    static_cast<uint32_t>(multiple)};
    if (rule.length == 0 && rule.lengths == nullptr) {
      const absl::StatusOr<TablePtr> lengths =
          LengthsOf(compiler, chain, feature);
      ISOFEED_RETURN_IF_ERROR(At(lengths.status(), "\"", schema[feature].name,
                                 "\" has no fixed length to pad to"));
      rule.lengths = *lengths;
    }
    ISOFEED_ASSIGN_OR_RETURN(
        values.emplace_back(),
        PaddingBytes(schema[feature], paddings[feature].value()));
    pipeline.order.pads.push_back(std::move(rule));
    pipeline.padded_features.push_back(feature);
  }
  if (values.empty()) return absl::OkStatus();
  ISOFEED_ASSIGN_OR_RETURN(
      chain.branch.loader,
      MakePadLoader(chain.branch.loader, pipeline.padded_features,
                    std::move(values)));
  return absl::OkStatus();
}

absl::StatusOr<BucketRule> BucketRuleOf(
    const proto::BucketBySequenceLength& spec) {
  BucketRule rule = {
      .lengths = nullptr,
      .boundaries = {spec.boundaries().begin(), spec.boundaries().end()},
      .batch_sizes = {spec.batch_sizes().begin(), spec.batch_sizes().end()},
      .pad_to_boundary = spec.pad_to_boundary()};
  ISOFEED_RETURN_IF_ERROR(CheckBetween(
      "the number of boundaries", rule.boundaries.size(), 1, kMaxBuckets - 1));
  if (rule.batch_sizes.size() != rule.boundaries.size() + 1)
    return Invalid("there are ", rule.batch_sizes.size(), " batch_sizes for ",
                   rule.boundaries.size(),
                   " boundaries; give one more than the boundaries");
  uint64_t lowest = 1;
  for (const uint64_t boundary : rule.boundaries) {
    ISOFEED_RETURN_IF_ERROR(CheckBetween("a boundary", boundary,
                                         std::exchange(lowest, boundary + 1),
                                         kMaxRowLength));
  }
  uint64_t total = 0;
  for (const uint64_t size : rule.batch_sizes) {
    ISOFEED_RETURN_IF_ERROR(
        CheckBetween("a batch size", size, 1, kMaxBatchRows));
    ISOFEED_RETURN_IF_ERROR(CheckBetween("the sum of batch_sizes",
                                         total += size, 1, kMaxBatchRows));
  }
  return rule;
}

absl::Status CompileBuckets(const proto::BucketBySequenceLength& spec,
                            Compiler& compiler, Chain& chain) {
  ISOFEED_ASSIGN_OR_RETURN(BucketRule rule, BucketRuleOf(spec));
  CompiledPipeline& pipeline = compiler.pipeline();
  ISOFEED_RETURN_IF_ERROR(SetShape(
      *std::max_element(rule.batch_sizes.begin(), rule.batch_sizes.end()),
      spec.remainder(), pipeline.order));
  ISOFEED_ASSIGN_OR_RETURN(const size_t feature,
                           FindSequence(chain.schema(), spec.feature()));
  if (!chain.schema()[feature].is_variable())
    return Invalid("\"", ToString({chain.schema()[feature]}),
                   "\" has a fixed shape; name a feature whose length varies");
  ISOFEED_ASSIGN_OR_RETURN(rule.lengths, LengthsOf(compiler, chain, feature));
  ISOFEED_ASSIGN_OR_RETURN(rule.arity, ArityOf(chain));
  if (rule.pad_to_boundary)
    ISOFEED_RETURN_IF_ERROR(CheckNoneLonger(
        compiler, chain, *rule.lengths, rule.boundaries.back() - 1,
        "with pad_to_boundary, add a higher boundary or filter by length"));

  ISOFEED_RETURN_IF_ERROR(
      CompilePadding(spec, {{feature, rule.lengths}}, compiler, chain));
  rule.pad_index = std::find(pipeline.padded_features.begin(),
                             pipeline.padded_features.end(), feature) -
                   pipeline.padded_features.begin();
  pipeline.order.buckets = std::make_shared<const BucketRule>(std::move(rule));
  chain.order =
      MakeBuckets(std::move(chain.order), pipeline.order.buckets,
                  pipeline.order.remainder == Remainder::kDrop,
                  compiler.StageId("bucket_by_sequence_length", chain));
  return absl::OkStatus();
}

}  // namespace

absl::Status CompileBatchStage(const proto::Stage& stage, Compiler& compiler,
                               Chain& chain) {
  BatchedOrder& order = compiler.pipeline().order;
  if (stage.has_batch())
    return SetShape(stage.batch().size(), stage.batch().remainder(), order);
  if (stage.has_bucket_by_sequence_length())
    return CompileBuckets(stage.bucket_by_sequence_length(), compiler, chain);
  ISOFEED_RETURN_IF_ERROR(SetShape(stage.padded_batch().size(),
                                   stage.padded_batch().remainder(), order));
  return CompilePadding(stage.padded_batch(), {}, compiler, chain);
}

}  // namespace isofeed::internal
