#include "src/compile/history.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "google/protobuf/io/tokenizer.h"
#include "google/protobuf/text_format.h"
#include "src/base/status.h"
#include "src/compile/checks.h"
#include "src/compile/limits.h"
#include "src/compile/stage_table.h"
#include "src/order/indexed.h"
#include "src/order/lane_deal.h"

namespace isofeed::internal {
namespace {

Position EndOf(const proto::History::PackLength& earlier) {
  return {earlier.until_epoch(), earlier.until_step()};
}

// Follows the sources that grew through the stages. Lengths and verdicts are
// kept only for the records that can reach a stage today, so each record that
// reached it before must still do so.
class GrowthCheck {
 public:
  GrowthCheck(const CompiledPipeline& pipeline, std::set<uint32_t> leaves)
      : pipeline_(pipeline), grown_leaves_(std::move(leaves)) {}

  absl::Status Run(Stages stages) { return Follow(stages).status(); }

 private:
  struct Flow {
    // The name of a source that grew, or empty.
    std::string grown;
    // Whether its new rows may come before older ones.
    bool shifts_rows = false;
    // Whether the order is the same on every visit, and has whole records.
    bool stable = true;
  };

  absl::StatusOr<Flow> Follow(Stages& stages) {
    Flow flow;
    for (proto::Stage& stage : stages) {
      if (MutableSourceName(stage) != nullptr) {
        if (grown_leaves_.contains(next_leaf_))
          flow.grown = pipeline_.SourceOfLeaf(next_leaf_).name;
        ++next_leaf_;
      }
      for (Stages* input : MutableInputs(stage)) {
        ISOFEED_ASSIGN_OR_RETURN(const Flow own, Follow(*input));
        if (!own.grown.empty()) flow.grown = own.grown;
        flow.shifts_rows |= own.shifts_rows && own.stable;
        flow.stable &= own.stable;
      }
      if (stage.has_enumerate()) ++next_leaf_;
      ISOFEED_RETURN_IF_ERROR(Pass(stage, flow));
    }
    return flow;
  }

  static absl::Status Pass(const proto::Stage& stage, Flow& flow) {
    const bool goes_by_position = stage.has_take() || stage.has_skip() ||
                                  stage.has_shard() || stage.has_enumerate() ||
                                  stage.has_zip() ||
                                  stage.has_choose_from_datasets();
    if (!flow.grown.empty() &&
        (stage.has_split() || (goes_by_position && flow.shifts_rows)))
      return Invalid("source \"", flow.grown, "\" cannot grow, as `",
                     KindOf(stage),
                     "` would then choose other records among its older ones; "
                     "take the new files away, or mix them in as a source of "
                     "their own");
    if (stage.has_shuffle() || stage.has_repeat() || stage.has_pack() ||
        stage.has_unbatch() || stage.has_sample_from_datasets() ||
        stage.has_repeat_each() || stage.has_sample_by_class() ||
        stage.has_sample_by_weight()) {
      flow.stable = flow.shifts_rows = false;
    } else if (stage.has_concatenate() || stage.has_interleave() ||
               stage.has_choose_from_datasets()) {
      flow.shifts_rows |= flow.stable && !flow.grown.empty();
    }
    return absl::OkStatus();
  }

  const CompiledPipeline& pipeline_;
  std::set<uint32_t> grown_leaves_;
  uint32_t next_leaf_ = 0;
};

absl::Status CheckGrowth(const CompiledPipeline& pipeline) {
  std::map<std::string, std::vector<uint32_t>> leaves_of;
  for (uint32_t leaf = 0; leaf < pipeline.leaf_sources.size(); ++leaf) {
    if (!pipeline.counter_leaves.contains(leaf))
      leaves_of[pipeline.SourceOfLeaf(leaf).name].push_back(leaf);
  }
  std::set<uint32_t> grown;
  for (const auto& growth : pipeline.spec.history().growth()) {
    const std::vector<uint32_t>& leaves = leaves_of[growth.source()];
    if (growth.use() >= leaves.size())
      return Invalid("the history names use ", growth.use(), " of source \"",
                     growth.source(), "\", but the pipeline has ",
                     leaves.size(),
                     " uses of it; give the history of this pipeline's job");
    const uint64_t records =
        pipeline.SourceOfLeaf(leaves[growth.use()]).records->size();
    if (growth.records() > records)
      return Invalid("the history says that source \"", growth.source(),
                     "\" had ", growth.records(), " records, but it has only ",
                     records, "; restore its files");
    grown.insert(leaves[growth.use()]);
  }
  return GrowthCheck(pipeline, std::move(grown)).Run(pipeline.spec.stages());
}

absl::Status CheckPackLengths(proto::Pipeline spec) {
  if (spec.history().pack_lengths().empty()) return absl::OkStatus();
  std::set<uint64_t> lengths;
  WalkStages(*spec.mutable_stages(), [&](proto::Stage& stage) {
    if (stage.has_pack()) lengths.insert(stage.pack().length());
  });
  if (lengths.size() != 1)
    return Invalid("the history has pack lengths, but the pipeline packs to ",
                   lengths.size(), " lengths; give it exactly one");
  Position previous;
  for (const auto& earlier : spec.history().pack_lengths()) {
    ISOFEED_RETURN_IF_ERROR(CheckBetween("a pack length of the history",
                                         earlier.length(), 1, kMaxRowLength));
    ISOFEED_RETURN_IF_ERROR(CheckBetween("until_step", earlier.until_step(), 0,
                                         kMaxRows / kMaxBatchRows));
    if (EndOf(earlier) < std::exchange(previous, EndOf(earlier)))
      return Invalid(
          "the pack lengths of the history are out of order; put the earliest "
          "first");
    if (const absl::Status free = CheckPackLengthCanChange(spec);
        earlier.until_step() > 0 && !free.ok())
      return Invalid(
          "the history changes the pack length inside an epoch, but ",
          free.message(), "; leave until_step out");
  }
  return absl::OkStatus();
}

// The epochs whose order may differ from that of the epoch before, latest
// first.
std::set<uint64_t, std::greater<>> FirstEpochsOfEras(
    const proto::History& history) {
  std::set<uint64_t, std::greater<>> epochs = {0};
  const auto add = [&](uint64_t epoch, bool inside) {
    epochs.insert({epoch, SaturatingAdd(epoch, inside ? 1 : 0)});
  };
  for (const auto& growth : history.growth())
    add(growth.until_epoch(), growth.until_pass() > 0);
  for (const auto& earlier : history.pack_lengths())
    add(earlier.until_epoch(), earlier.until_step() > 0);
  return epochs;
}

// With the pack length that it had at the end of that epoch.
proto::Pipeline SpecOfEpoch(proto::Pipeline spec, uint64_t epoch) {
  for (const auto& earlier : spec.history().pack_lengths()) {
    if (earlier.until_epoch() <= epoch) continue;
    WalkStages(*spec.mutable_stages(), [&](proto::Stage& stage) {
      if (stage.has_pack()) stage.mutable_pack()->set_length(earlier.length());
    });
    break;
  }
  return spec;
}

class IgnoredParseErrors final : public google::protobuf::io::ErrorCollector {
#if GOOGLE_PROTOBUF_VERSION >= 4022000
  void RecordError(int, int, absl::string_view) override {}
#else
  void AddError(int, int, const std::string&) override {}
#endif
};

}  // namespace

absl::StatusOr<std::shared_ptr<const CompiledPipeline>> CompileWithHistory(
    proto::Pipeline spec, const BoundCode& code,
    const CompileOptions& options) {
  ISOFEED_ASSIGN_OR_RETURN(const std::shared_ptr<CompiledPipeline> today,
                           Compiler::Compile(std::move(spec), code, options));
  const proto::History& history = today->spec.history();
  if (history.ByteSizeLong() == 0) return today;
  ISOFEED_RETURN_IF_ERROR(CheckGrowth(*today));
  ISOFEED_RETURN_IF_ERROR(CheckPackLengths(today->spec));

  std::vector<Era> eras;
  CompileOptions earlier = options;
  earlier.donor = today;
  for (const uint64_t epoch : FirstEpochsOfEras(history)) {
    if (eras.empty()) {
      eras.push_back({epoch, std::move(today->order.root)});
      continue;
    }
    earlier.epoch = epoch;
    const auto then =
        Compiler::Compile(SpecOfEpoch(today->spec, epoch), code, earlier);
    ISOFEED_RETURN_IF_ERROR(
        At(then.status(), "with its history, in epoch ", epoch));
    eras.push_back({epoch, std::move((*then)->order.root)});
  }
  // No job reaches that epoch, and without it the others may all be one size.
  if (eras[0].start == kEndless) eras.erase(eras.begin());
  today->order.root = MakeEraSwitch(std::move(eras), &Visit::epoch);
  today->order.root->Number();
  if (!history.pack_lengths().empty())
    today->first_loadable_step = EndOf(*history.pack_lengths().rbegin());
  return today;
}

absl::StatusOr<std::shared_ptr<const CompiledPipeline>> ReplaceHistory(
    std::shared_ptr<const CompiledPipeline> pipeline, const BoundCode& code,
    const proto::History& history) {
  if (history.SerializeAsString() ==
      pipeline->spec.history().SerializeAsString())
    return pipeline;
  proto::Pipeline spec = pipeline->spec;
  *spec.mutable_history() = history;
  if (history.ByteSizeLong() == 0) spec.clear_history();
  const CompileOptions options = {
      .donor = pipeline->donor != nullptr ? pipeline->donor : pipeline};
  auto replaced = CompileWithHistory(std::move(spec), code, options);
  options.preparation.progress->Hide();
  return replaced;
}

absl::StatusOr<std::vector<PackRule::EarlierLength>> EarlierPackLengths(
    Compiler& compiler, const Chain& chain) {
  std::vector<PackRule::EarlierLength> lengths;
  const CompileOptions& options = compiler.options();
  for (const auto& earlier :
       compiler.pipeline().spec.history().pack_lengths()) {
    if (earlier.until_epoch() != options.epoch || earlier.until_step() == 0)
      continue;
    if (compiler.lanes() > 1 && !chain.in_lanes)
      return Invalid(
          "its length cannot change inside an epoch, as each lane takes a run "
          "of its rows; keep the earlier length until the epoch ends");
    const EpochDeal deal(compiler.lanes(),
                         options.donor->order.schedule.In(*options.epoch));
    lengths.push_back({static_cast<uint32_t>(earlier.length()), {}});
    for (uint32_t lane = 0; lane < compiler.lanes(); ++lane)
      lengths.back().end_rows.push_back(
          deal.GivenBefore(lane, earlier.until_step()));
  }
  return lengths;
}

absl::Status CheckPackLengthCanChange(const proto::Pipeline& spec) {
  for (auto stage = spec.stages().rbegin(); stage != spec.stages().rend();
       ++stage) {
    if (stage->has_pack())
      return stage->pack().method() == proto::Pack::CONCATENATE
                 ? absl::OkStatus()
                 : Refused("BEST_FIT takes its documents out of order");
    const Family family = RuleOf(*stage).family;
    if (family != Family::kRow && family != Family::kWholePipeline &&
        !stage->has_take())
      return Refused("`", KindOf(*stage), "` comes after the pack");
  }
  return absl::OkStatus();
}

std::string HistoryAsText(const proto::History& history) {
  google::protobuf::TextFormat::Printer printer;
  printer.SetSingleLineMode(true);
  std::string text;
  static_cast<void>(printer.PrintToString(history, &text));
  absl::StripTrailingAsciiWhitespace(&text);
  return text;
}

}  // namespace isofeed::internal

namespace isofeed {

Dataset Dataset::WithHistory(const std::string& history) const {
  proto::Pipeline spec = description_->spec;
  absl::Status status = description_->status;
  internal::IgnoredParseErrors ignored;
  google::protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&ignored);
  if (!parser.ParseFromString(history, spec.mutable_history()))
    status.Update(internal::Invalid(
        "\"", history.substr(0, 80),
        "\" is not a history; give the one that a checkpoint has"));
  if (spec.history().ByteSizeLong() == 0) spec.clear_history();
  return internal::DatasetAccess::FromSpec(std::move(spec), description_->code,
                                           description_->origin, status);
}

}  // namespace isofeed
