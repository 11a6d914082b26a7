#include <algorithm>
#include <map>
#include <utility>

#include "src/base/features.h"
#include "src/base/status.h"
#include "src/compile/batch_phases.h"
#include "src/compile/checks.h"
#include "src/compile/limits.h"
#include "src/compile/stage_table.h"
#include "src/compile/tables.h"
#include "src/transforms/pad.h"

namespace isofeed::internal {

namespace {

absl::Status SetShape(uint64_t size, int remainder, BatchedOrder& order) {
  ISOFEED_RETURN_IF_ERROR(CheckBetween("size", size, 1, kMaxBatchRows));
  ISOFEED_RETURN_IF_ERROR(CheckBetween("remainder", remainder, 0, 2));
  order.batch_size = size;
  order.schedule = BatchSchedule(size);
  order.remainder = static_cast<Remainder>(remainder);
  return absl::OkStatus();
}

// A random stage that follows the batch stage leaves no final lengths to plan
// with. Those at the batch stage then serve, and a row that grows past its
// padding is an error.
absl::StatusOr<TablePtr> LengthsToBatchBy(Compiler& compiler, Chain& chain,
                                          size_t feature) {
  absl::StatusOr<TablePtr> lengths = LengthsOf(compiler, chain, feature);
  const auto& [loader, provenances] = compiler.rows_at_batch();
  if (!IsAboutRandomDraws(lengths.status()) || loader == chain.branch.loader)
    return lengths;
  const absl::StatusOr<size_t> earlier =
      FindFeature(loader->schema(), chain.schema()[feature].name);
  if (!earlier.ok() || !loader->schema()[*earlier].is_variable())
    return lengths;
  Chain at_batch = {
      .order = std::move(chain.order),
      .branch = {loader, chain.branch.first_leaf, chain.branch.end_leaf},
      .deferred = {},
      .source_ids = {},
      .provenances = provenances};
  lengths = LengthsOf(compiler, at_batch, *earlier);
  chain.order = std::move(at_batch.order);
  return lengths;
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
          LengthsToBatchBy(compiler, chain, feature);
      ISOFEED_RETURN_IF_ERROR(At(lengths.status(), "\"", schema[feature].name,
                                 "\" has no fixed length to pad to"));
      rule.lengths = *lengths;
    }
    ISOFEED_ASSIGN_OR_RETURN(
        values.emplace_back(),
        PaddingBytes(schema[feature], paddings[feature].value()));
    pipeline.order.pads.push_back(std::move(rule));
    pipeline.padded_features.push_back(feature);
    chain.pad_values[schema[feature].name] = paddings[feature].value();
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

absl::StatusOr<BudgetRule> BudgetRuleOf(const proto::BatchByLength& spec) {
  const uint64_t max_rows =
      spec.has_max_rows() ? spec.max_rows() : kDefaultBudgetRows;
  const uint64_t window =
      spec.has_window() ? spec.window() : kDefaultBudgetWindow;
  const uint64_t multiple = spec.has_multiple() ? spec.multiple() : 1;
  ISOFEED_RETURN_IF_ERROR(CheckBetween("budget", spec.budget(), 1, kMaxBudget));
  ISOFEED_RETURN_IF_ERROR(CheckBetween("max_rows", max_rows, 1, kMaxWindow));
  ISOFEED_RETURN_IF_ERROR(CheckBetween("window", window, 1, kMaxWindow));
  ISOFEED_RETURN_IF_ERROR(CheckBetween("multiple", multiple, 1,
                                       std::min(spec.budget(), kMaxRowLength)));
  if (spec.ragged() && (multiple != 1 || !spec.padding().empty()))
    return Invalid(
        "a ragged batch is not padded; leave out padding and multiple, or else "
        "ragged");
  return BudgetRule{.lengths = nullptr,
                    .budget = spec.budget(),
                    .max_rows = std::min(max_rows, spec.budget()),
                    .window = static_cast<uint32_t>(window),
                    .padded = !spec.ragged(),
                    .multiple = static_cast<uint32_t>(multiple)};
}

// The feature whose lengths decide which rows share a batch.
absl::StatusOr<size_t> FeatureToBatchBy(const Schema& schema,
                                        const std::string& name) {
  ISOFEED_ASSIGN_OR_RETURN(const size_t feature, FindSequence(schema, name));
  if (!schema[feature].is_variable())
    return Invalid("\"", ToString({schema[feature]}),
                   "\" has a fixed shape; name a feature whose length varies");
  return feature;
}

}  // namespace

absl::Status CompileBatchByLength(const proto::Stage& stage, Compiler& compiler,
                                  Chain& chain) {
  const proto::BatchByLength& spec = stage.batch_by_length();
  if (compiler.lanes() > 1)
    return Invalid(
        "it does not work with lanes, as its batches differ in their number of "
        "rows; use pack or padded_batch, or leave out `lanes`");
  ISOFEED_ASSIGN_OR_RETURN(BudgetRule rule, BudgetRuleOf(spec));
  BatchedOrder& order = compiler.pipeline().order;
  ISOFEED_RETURN_IF_ERROR(SetShape(rule.max_rows, proto::Batch::KEEP, order));
  ISOFEED_ASSIGN_OR_RETURN(const size_t feature,
                           FeatureToBatchBy(chain.schema(), spec.feature()));
  for (const proto::Padding& padding : spec.padding()) {
    if (padding.length() != 0 &&
        FindSequence(chain.schema(), padding.feature()).value_or(SIZE_MAX) ==
            feature)
      return Invalid("\"", chain.schema()[feature].name,
                     "\" is padded to a fixed length of ", padding.length(),
                     "; leave that out, or use padded_batch");
  }
  ISOFEED_ASSIGN_OR_RETURN(rule.lengths,
                           LengthsToBatchBy(compiler, chain, feature));
  ISOFEED_ASSIGN_OR_RETURN(rule.arity, ArityOf(chain));
  ISOFEED_RETURN_IF_ERROR(
      CheckNoneLonger(compiler, chain, feature, *rule.lengths,
                      rule.budget / rule.multiple * rule.multiple,
                      "raise the budget, or filter by length"));
  if (rule.padded)
    ISOFEED_RETURN_IF_ERROR(
        CompilePadding(spec, {{feature, rule.lengths}}, compiler, chain));
  order.buckets =
      std::make_shared<const BucketRule>(BucketRule{.lengths = rule.lengths,
                                                    .boundaries = {},
                                                    .batch_sizes = {},
                                                    .arity = rule.arity});
  rule.stage_id = compiler.StageId("batch_by_length", chain);
  chain.order = MakeBudgetBatches(std::move(chain.order), rule);
  return absl::OkStatus();
}

absl::Status CompileBuckets(const proto::Stage& stage, Compiler& compiler,
                            Chain& chain) {
  const proto::BucketBySequenceLength& spec = stage.bucket_by_sequence_length();
  ISOFEED_ASSIGN_OR_RETURN(BucketRule rule, BucketRuleOf(spec));
  CompiledPipeline& pipeline = compiler.pipeline();
  ISOFEED_RETURN_IF_ERROR(SetShape(
      *std::max_element(rule.batch_sizes.begin(), rule.batch_sizes.end()),
      spec.remainder(), pipeline.order));
  ISOFEED_ASSIGN_OR_RETURN(const size_t feature,
                           FeatureToBatchBy(chain.schema(), spec.feature()));
  ISOFEED_ASSIGN_OR_RETURN(rule.lengths,
                           LengthsToBatchBy(compiler, chain, feature));
  ISOFEED_ASSIGN_OR_RETURN(rule.arity, ArityOf(chain));
  if (rule.pad_to_boundary)
    ISOFEED_RETURN_IF_ERROR(CheckNoneLonger(
        compiler, chain, feature, *rule.lengths, rule.boundaries.back() - 1,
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

absl::Status CompileBatch(const proto::Stage& stage, Compiler& compiler,
                          Chain& /*chain*/) {
  const proto::Batch& spec = stage.batch();
  BatchedOrder& order = compiler.pipeline().order;
  ISOFEED_RETURN_IF_ERROR(SetShape(spec.size(), spec.remainder(), order));
  return AddBatchPhases(spec.phases(), order);
}

absl::Status CompilePaddedBatch(const proto::Stage& stage, Compiler& compiler,
                                Chain& chain) {
  const proto::PaddedBatch& spec = stage.padded_batch();
  ISOFEED_RETURN_IF_ERROR(
      SetShape(spec.size(), spec.remainder(), compiler.pipeline().order));
  ISOFEED_RETURN_IF_ERROR(
      AddBatchPhases(spec.phases(), compiler.pipeline().order));
  return CompilePadding(spec, {}, compiler, chain);
}

}  // namespace isofeed::internal

namespace isofeed {

using internal::DatasetAccess;

namespace {

template <typename Options, typename Spec>
void SetPadding(const Options& options, Spec& spec) {
  for (const Padding& padding : options.padding) {
    proto::Padding& added = *spec.add_padding();
    added.set_feature(padding.feature);
    added.set_length(padding.length);
    added.set_value(padding.value);
  }
  if (options.multiple != 1) spec.set_multiple(options.multiple);
  if constexpr (requires { options.remainder; })
    spec.set_remainder(static_cast<proto::Batch::Remainder>(options.remainder));
}

}  // namespace

Dataset Dataset::Batch(uint64_t size, Remainder remainder) const {
  return Batch(size, {}, remainder);
}

Dataset Dataset::Batch(uint64_t size, const std::vector<BatchPhase>& phases,
                       Remainder remainder) const {
  proto::Stage stage;
  stage.mutable_batch()->set_size(size);
  *stage.mutable_batch()->mutable_phases() = internal::SpecOfPhases(phases);
  stage.mutable_batch()->set_remainder(
      static_cast<proto::Batch::Remainder>(remainder));
  return DatasetAccess::Append(*this, std::move(stage));
}

Dataset Dataset::PaddedBatch(uint64_t size,
                             const PaddedBatchOptions& options) const {
  proto::Stage stage;
  stage.mutable_padded_batch()->set_size(size);
  *stage.mutable_padded_batch()->mutable_phases() =
      internal::SpecOfPhases(options.phases);
  SetPadding(options, *stage.mutable_padded_batch());
  return DatasetAccess::Append(*this, std::move(stage));
}

Dataset Dataset::BatchByLength(uint64_t budget,
                               const BatchByLengthOptions& options) const {
  proto::Stage stage;
  proto::BatchByLength& spec = *stage.mutable_batch_by_length();
  spec.set_feature(options.feature);
  spec.set_budget(budget);
  if (options.max_rows) spec.set_max_rows(*options.max_rows);
  if (options.window) spec.set_window(*options.window);
  spec.set_ragged(options.ragged);
  SetPadding(options, spec);
  return DatasetAccess::Append(*this, std::move(stage));
}

Dataset Dataset::BucketBySequenceLength(const BucketOptions& options) const {
  proto::Stage stage;
  proto::BucketBySequenceLength& spec =
      *stage.mutable_bucket_by_sequence_length();
  spec.set_feature(options.feature);
  spec.mutable_boundaries()->Assign(options.boundaries.begin(),
                                    options.boundaries.end());
  spec.mutable_batch_sizes()->Assign(options.batch_sizes.begin(),
                                     options.batch_sizes.end());
  spec.set_pad_to_boundary(options.pad_to_boundary);
  SetPadding(options, spec);
  return DatasetAccess::Append(*this, std::move(stage));
}

}  // namespace isofeed
