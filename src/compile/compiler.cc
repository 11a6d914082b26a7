#include "src/compile/compiler.h"

#include <utility>

#include "src/base/status.h"
#include "src/base/thresholds.h"
#include "src/compile/batch_phases.h"
#include "src/compile/checks.h"
#include "src/compile/lanes.h"
#include "src/compile/limits.h"
#include "src/compile/provenances.h"
#include "src/compile/sequence_outputs.h"
#include "src/compile/stage_table.h"
#include "src/load/stage_clock.h"
#include "src/order/scanned.h"

namespace isofeed::internal {

std::string KindOf(const proto::Stage& stage) {
  const auto* field =
      proto::Stage::descriptor()->FindFieldByNumber(stage.kind_case());
  return field == nullptr ? "empty" : std::string(field->name());
}

namespace {

// The stage's kind, and its name if it has one.
std::string LabelOfStage(const proto::Stage& stage) {
  const auto& fields = stage.GetReflection()->GetMessage(
      stage, proto::Stage::descriptor()->FindFieldByNumber(stage.kind_case()));
  const auto* field = fields.GetDescriptor()->FindFieldByName("name");
  const std::string name =
      field == nullptr ? "" : fields.GetReflection()->GetString(fields, field);
  return name.empty() ? KindOf(stage)
                      : absl::StrCat(KindOf(stage), " \"", name, "\"");
}

}  // namespace

Schema Chain::schema() const {
  Schema result = branch.loader->schema();
  for (const Conversion& conversion : deferred)
    result[conversion.feature] = conversion.output;
  return result;
}

absl::Status Chain::Settle() {
  for (const Conversion& conversion : std::exchange(deferred, {})) {
    ISOFEED_ASSIGN_OR_RETURN(LoaderPtr loader,
                             MakeConvertLoader(branch.loader, conversion));
    branch.loader = MakeTimedLoader(std::move(loader), "cast or normalize");
  }
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<CompiledPipeline>> Compiler::Compile(
    proto::Pipeline given, const BoundCode& code,
    const CompileOptions& options) {
  Compiler compiler(code, options);
  const proto::Pipeline& spec = compiler.pipeline_->spec = std::move(given);
  if (spec.order_version() > kOrderVersion) {
    return Invalid("order_version is ", spec.order_version(),
                   ", but this isofeed knows only up to ", kOrderVersion,
                   "; upgrade it");
  }

  ISOFEED_RETURN_IF_ERROR(
      CheckBetween("lanes", compiler.lanes(), 1, kMaxLanes));
  if (options.donor != nullptr) {
    compiler.pipeline_->donor = options.donor;
    compiler.pipeline_->suspects = options.donor->suspects;
    compiler.pipeline_->needed_masks = options.donor->needed_masks;
  }
  // Stages that read records as they are compiled need this before its turn.
  for (const proto::Stage& stage : spec.stages()) {
    if (stage.has_mask_bad_records())
      compiler.pipeline_->bad_record_limit = stage.mask_bad_records().limit();
  }
  ISOFEED_RETURN_IF_ERROR(Guarded([&]() -> absl::Status {
    ISOFEED_ASSIGN_OR_RETURN(Chain chain,
                             compiler.CompileStages(spec.stages()));
    return compiler.Finish(std::move(chain));
  }));
  return compiler.pipeline_;
}

absl::StatusOr<Chain> Compiler::CompileInput(const Stages& stages, int index) {
  if (++depth_ > kMaxNesting)
    return Invalid("inputs are nested deeper than the limit of ", kMaxNesting,
                   "; combine more of them at once");
  absl::StatusOr<Chain> chain = CompileStages(stages);
  --depth_;
  if (!chain.ok()) return At(chain.status(), "inputs[", index, "]");
  return chain;
}

uint64_t Compiler::StageId(const std::string& kind, const Chain& chain,
                           const std::string& name) {
  if (!name.empty())
    return DeriveKey(HashName(absl::StrCat(kind, " ", name)), 0, 0);
  uint64_t sources = 0;
  for (const uint64_t id : chain.source_ids) sources += id;
  return DeriveKey(HashName(kind), sources,
                   NextRank(absl::StrCat(kind, " of ", sources)));
}

absl::StatusOr<Chain> Compiler::CompileStages(const Stages& stages) {
  if (stages.empty())
    return Invalid(
        "there are no stages; start with a source, such as stages { range { "
        "count: 10 } }");
  if (stages.size() > kMaxStagesInList)
    return Invalid("there are ", stages.size(),
                   " stages in one list; the limit is ", kMaxStagesInList);
  Chain chain;
  int repeat = 0;
  for (int i = 0; options_.epoch && !pass_ && i < stages.size(); ++i) {
    if (stages[i].has_repeat()) repeat = i;
  }
  if (repeat > 0) {
    ISOFEED_ASSIGN_OR_RETURN(chain, CompileEachEraOfPasses(stages, repeat));
  }
  ISOFEED_RETURN_IF_ERROR(CompileSpan(stages, repeat, stages.size(), chain));
  return chain;
}

absl::Status Compiler::CompileSpan(const Stages& stages, int begin, int end,
                                   Chain& chain) {
  for (int i = begin; i < end; ++i) {
    chain.recipe =
        Mix64(chain.recipe + HashName(stages[i].SerializeAsString()));
    ISOFEED_RETURN_IF_ERROR(At(CompileStage(stages[i], chain), "stages[", i,
                               "] (", KindOf(stages[i]), ")"));
  }
  return absl::OkStatus();
}

absl::Status Compiler::CheckPlace(const proto::Stage& stage,
                                  const Chain& chain) const {
  const StageRule rule = RuleOf(stage);
  if (rule.compile == nullptr)
    return Invalid("it has no kind; name one, as in stages { shuffle {} }");
  const bool starts =
      rule.family == Family::kSource || rule.family == Family::kCombining;
  if (starts != (chain.order == nullptr)) {
    return Invalid(starts ? "it can only come first; join datasets with "
                            "concatenate, zip or sample_from_datasets"
                          : "the first stage must be a source or combine "
                            "inputs; put one before it");
  }
  if (rule.family == Family::kOrder && batch_stage_ != nullptr)
    return Invalid("it works on rows, not batches; move it before ",
                   KindOf(*batch_stage_));
  if (pipeline_->pair_mixing &&
      (rule.family != Family::kWholePipeline || stage.has_mix_pairs()))
    return Invalid(
        "mix_pairs works on the finished rows; move this stage before it, and "
        "keep one mix_pairs");
  if (rule.family == Family::kWholePipeline && depth_ > 0)
    return Invalid(
        "it applies to the whole pipeline; move it out of the inputs");
  if (rule.batches && batch_stage_ != nullptr)
    return Invalid("the rows are batched already; keep one such stage");
  return absl::OkStatus();
}

absl::Status Compiler::CompileStage(const proto::Stage& stage, Chain& chain) {
  ISOFEED_RETURN_IF_ERROR(CheckPlace(stage, chain));
  const StageRule rule = RuleOf(stage);
  if (rule.batches) {
    batch_stage_ = &stage;
    rows_at_batch_ = {chain.branch.loader, chain.provenances};
    return absl::OkStatus();
  }
  const LoaderPtr before = chain.branch.loader;
  ISOFEED_RETURN_IF_ERROR(
      Guarded([&] { return rule.compile(stage, *this, chain); }));
  if (LoaderPtr& loader = chain.branch.loader; loader != before)
    loader = MakeTimedLoader(std::move(loader), LabelOfStage(stage));
  AddToProvenances(stage, code_, chain);
  return absl::OkStatus();
}

bool Compiler::TakePlainTable(uint64_t records) {
  if (records > CurrentThresholds().plain_table_records - plain_records_)
    return false;
  plain_records_ += records;
  return true;
}

absl::Status Compiler::Finish(Chain chain) {
  if (batch_stage_ != nullptr)
    ISOFEED_RETURN_IF_ERROR(
        At(RuleOf(*batch_stage_).compile(*batch_stage_, *this, chain), "the ",
           KindOf(*batch_stage_), " stage"));
  CompiledPipeline& pipeline = *pipeline_;
  ISOFEED_RETURN_IF_ERROR(SetBlankValues(pipeline, chain));
  pipeline.narrow_loader = chain.branch.loader;
  pipeline.last_conversions = chain.deferred;
  ISOFEED_RETURN_IF_ERROR(chain.Settle());
  pipeline.loader = chain.branch.loader;
  ISOFEED_RETURN_IF_ERROR(FindSegmentLengths(pipeline));
  ISOFEED_RETURN_IF_ERROR(MergeLanes(*this, chain));
  if (options_.indexes_rows) {
    ISOFEED_ASSIGN_OR_RETURN(chain.order,
                             IndexIfStable(std::move(chain.order)));
  }
  pipeline.order.root = std::move(chain.order);
  pipeline.order.root->Number();
  if (batch_stage_ != nullptr && options_.donor == nullptr)
    WarnOfLatePhases(*batch_stage_, pipeline.order);

  if (pipeline.leaf_sources.size() > pipeline.sources.size()) {
    std::vector<uint32_t> uses(pipeline.sources.size());
    for (const uint32_t source : pipeline.leaf_sources)
      pipeline.order.leaf_uses.push_back({.use = uses[source]++});
    for (size_t leaf = 0; leaf < pipeline.leaf_sources.size(); ++leaf)
      pipeline.order.leaf_uses[leaf].uses = uses[pipeline.leaf_sources[leaf]];
  }
  return absl::OkStatus();
}

}  // namespace isofeed::internal
