#include <cmath>
#include <utility>

#include "src/compile/checks.h"
#include "src/compile/lanes.h"
#include "src/compile/limits.h"
#include "src/compile/stage_table.h"
#include "src/order/indexed.h"
#include "src/order/lanes.h"
#include "src/order/scanned.h"
#include "src/rng/hash.h"

namespace isofeed::internal {

namespace {

// The blocks are shuffled before the lanes get their runs, and the rows in each
// window after that.
absl::Status ShuffleIntoLanes(const ShuffleRule& rule, const Compiler& compiler,
                              Chain& chain) {
  ShuffleRule blocks_only = rule;
  blocks_only.window = 1;
  ISOFEED_ASSIGN_OR_RETURN(chain.order,
                           MakeShuffle(std::move(chain.order), blocks_only));
  ISOFEED_RETURN_IF_ERROR(EnterLanes(compiler, chain));
  if (rule.block == 0) return absl::OkStatus();
  // All of a lane is then one block, which stays in place.
  ShuffleRule windows_only = rule;
  windows_only.block = kEndless;
  ISOFEED_ASSIGN_OR_RETURN(chain.order,
                           MakeShuffle(std::move(chain.order), windows_only));
  return absl::OkStatus();
}

absl::Status Slice(uint64_t skipped, uint64_t taken, const Compiler& compiler,
                   Chain& chain) {
  chain.order = chain.in_lanes
                    ? MakeLaneSlice(std::move(chain.order), compiler.lanes(),
                                    skipped, taken)
                    : MakeSlice(std::move(chain.order), skipped, 1, taken);
  return absl::OkStatus();
}

absl::StatusOr<uint64_t> CountOf(const proto::Count& spec) {
  if (!spec.has_count()) return Invalid("it has no count; give one");
  ISOFEED_RETURN_IF_ERROR(CheckBetween("count", spec.count(), 0, kMaxRows));
  return spec.count();
}

}  // namespace

absl::Status CompileShuffle(const proto::Stage& stage, Compiler& compiler,
                            Chain& chain) {
  const proto::Shuffle& spec = stage.shuffle();
  ShuffleRule rule = {
      .stage_id = compiler.StageId("shuffle", chain, spec.name()),
      .fixed = spec.fixed(),
      .block = spec.block()};
  if (spec.block() != 0) {
    rule.window = spec.window() != 0
                      ? spec.window()
                      : SaturatingMultiply(spec.block(), kDefaultWindowBlocks);
    ISOFEED_RETURN_IF_ERROR(CheckBetween("window", rule.window, 1, kMaxRows));
  } else if (spec.window() != 0) {
    return Invalid(
        "window is ", spec.window(),
        " but there is no block; give both, or neither for a global shuffle");
  }
  ISOFEED_ASSIGN_OR_RETURN(chain.order, IndexIfStable(std::move(chain.order)));
  if (compiler.lanes() > 1 && !chain.in_lanes)
    return ShuffleIntoLanes(rule, compiler, chain);
  ISOFEED_ASSIGN_OR_RETURN(chain.order,
                           MakeShuffle(std::move(chain.order), rule));
  return absl::OkStatus();
}

absl::Status CompileShard(const proto::Stage& stage, Compiler& /*compiler*/,
                          Chain& chain) {
  const proto::Shard& spec = stage.shard();
  ISOFEED_RETURN_IF_ERROR(CheckBetween("count", spec.count(), 1, UINT32_MAX));
  ISOFEED_RETURN_IF_ERROR(
      CheckBetween("index", spec.index(), 0, spec.count() - 1));
  chain.order =
      MakeSlice(std::move(chain.order), spec.index(), spec.count(), kEndless);
  return absl::OkStatus();
}

absl::Status CompileSplit(const proto::Stage& stage, Compiler& /*compiler*/,
                          Chain& chain) {
  const proto::Split& spec = stage.split();
  double total = 0;
  std::vector<double> sums = {0};
  for (const double weight : spec.weights()) {
    if (!(weight >= 0))
      return Invalid("a weight is ", weight, "; use numbers of 0 or more");
    sums.push_back(total += weight);
  }
  if (total == 0 || !std::isfinite(total))
    return Invalid("the weights add up to ", total,
                   "; give ones such as [0.8, 0.2]");
  ISOFEED_RETURN_IF_ERROR(
      CheckBetween("part", spec.part(), 0, spec.weights_size() - 1));
  if (!chain.order->traits().stable)
    return Invalid(
        "after a shuffle, a repeat or a mixture, its parts would overlap; "
        "split first");
  ISOFEED_ASSIGN_OR_RETURN(chain.order, IndexIfStable(std::move(chain.order)));
  const uint64_t size = *chain.order->traits().size;
  const auto boundary = [&](double sum) {
    return sum == total ? size
                        : std::min(size, static_cast<uint64_t>(std::floor(
                                             sum / total * size + 0.5)));
  };
  chain.order = MakeSplit(
      std::move(chain.order), DeriveKey(HashName("split"), spec.seed(), 0),
      {boundary(sums[spec.part()]), boundary(sums[spec.part() + 1])});
  return absl::OkStatus();
}

absl::Status CompileRepeat(const proto::Stage& stage, Compiler& compiler,
                           Chain& chain) {
  const proto::Repeat& spec = stage.repeat();
  ISOFEED_RETURN_IF_ERROR(CheckRowCount(spec.count()));
  ISOFEED_RETURN_IF_ERROR(EnterLanes(compiler, chain));
  if (!spec.has_count())
    ISOFEED_RETURN_IF_ERROR(CheckEachLaneHasRows(compiler, chain));
  ISOFEED_ASSIGN_OR_RETURN(
      chain.order, MakeRepeat(std::move(chain.order),
                              spec.has_count() ? spec.count() : kEndless,
                              compiler.StageId("repeat", chain)));
  return absl::OkStatus();
}

absl::Status CompileRepeatEach(const proto::Stage& stage, Compiler& compiler,
                               Chain& chain) {
  constexpr uint64_t kMost = 1 << 24;
  const proto::RepeatEach& spec = stage.repeat_each();
  const uint64_t window = std::max<uint64_t>(spec.window(), 1);
  ISOFEED_RETURN_IF_ERROR(CheckBetween("count", spec.count(), 1, kMost));
  ISOFEED_RETURN_IF_ERROR(CheckBetween("window", window, 1, kMost));
  ISOFEED_RETURN_IF_ERROR(EnterLanes(compiler, chain));
  ISOFEED_ASSIGN_OR_RETURN(chain.order, MakeRepeatEach(std::move(chain.order),
                                                       spec.count(), window));
  return absl::OkStatus();
}

absl::Status CompileTake(const proto::Stage& stage, Compiler& compiler,
                         Chain& chain) {
  ISOFEED_ASSIGN_OR_RETURN(const uint64_t count, CountOf(stage.take()));
  return Slice(0, count, compiler, chain);
}

absl::Status CompileSkip(const proto::Stage& stage, Compiler& compiler,
                         Chain& chain) {
  ISOFEED_ASSIGN_OR_RETURN(const uint64_t count, CountOf(stage.skip()));
  return Slice(count, kEndless, compiler, chain);
}

}  // namespace isofeed::internal

namespace isofeed {

using internal::DatasetAccess;

Dataset Dataset::Shuffle(const ShuffleOptions& options) const {
  proto::Stage stage;
  proto::Shuffle& spec = *stage.mutable_shuffle();
  spec.set_fixed(options.fixed);
  spec.set_name(options.name);
  spec.set_block(options.block);
  spec.set_window(options.window);
  return DatasetAccess::Append(*this, std::move(stage));
}

Dataset Dataset::Repeat(uint64_t count) const {
  proto::Stage stage;
  proto::Repeat& spec = *stage.mutable_repeat();
  if (count != kEndless) spec.set_count(count);
  return DatasetAccess::Append(*this, std::move(stage));
}

Dataset Dataset::RepeatEach(uint64_t count, uint64_t window) const {
  proto::Stage stage;
  stage.mutable_repeat_each()->set_count(count);
  if (window != 1) stage.mutable_repeat_each()->set_window(window);
  return DatasetAccess::Append(*this, std::move(stage));
}

Dataset Dataset::Take(uint64_t count) const {
  if (count == kEndless) return *this;
  proto::Stage stage;
  stage.mutable_take()->set_count(count);
  return DatasetAccess::Append(*this, std::move(stage));
}

Dataset Dataset::Skip(uint64_t count) const {
  proto::Stage stage;
  stage.mutable_skip()->set_count(count);
  return DatasetAccess::Append(*this, std::move(stage));
}

Dataset Dataset::Shard(uint64_t count, uint64_t index) const {
  proto::Stage stage;
  stage.mutable_shard()->set_count(count);
  stage.mutable_shard()->set_index(index);
  return DatasetAccess::Append(*this, std::move(stage));
}

std::vector<Dataset> Dataset::Split(const std::vector<double>& weights,
                                    uint64_t seed) const {
  std::vector<Dataset> parts;
  for (size_t part = 0; part < weights.size(); ++part) {
    proto::Stage stage;
    stage.mutable_split()->mutable_weights()->Assign(weights.begin(),
                                                     weights.end());
    stage.mutable_split()->set_part(part);
    stage.mutable_split()->set_seed(seed);
    parts.push_back(DatasetAccess::Append(*this, std::move(stage)));
  }
  return parts;
}

}  // namespace isofeed
