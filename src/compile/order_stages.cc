#include <cmath>
#include <utility>

#include "src/compile/checks.h"
#include "src/compile/compiler.h"
#include "src/compile/limits.h"
#include "src/order/indexed.h"
#include "src/order/scanned.h"
#include "src/rng/hash.h"

namespace isofeed::internal {

namespace {

absl::StatusOr<NodePtr> CompileShuffle(const proto::Shuffle& spec,
                                       Compiler& compiler, Chain& chain) {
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
  return MakeShuffle(std::move(chain.order), rule);
}

absl::StatusOr<NodePtr> CompileShard(const proto::Shard& spec, Chain& chain) {
  ISOFEED_RETURN_IF_ERROR(CheckBetween("count", spec.count(), 1, UINT32_MAX));
  ISOFEED_RETURN_IF_ERROR(
      CheckBetween("index", spec.index(), 0, spec.count() - 1));
  return MakeSlice(std::move(chain.order), spec.index(), spec.count(),
                   kEndless);
}

absl::StatusOr<NodePtr> CompileSplit(const proto::Split& spec, Chain& chain) {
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
  return MakeSplit(
      std::move(chain.order), DeriveKey(HashName("split"), spec.seed(), 0),
      {boundary(sums[spec.part()]), boundary(sums[spec.part() + 1])});
}

absl::StatusOr<uint64_t> CountOf(const proto::Count& spec) {
  if (!spec.has_count()) return Invalid("it has no count; give one");
  ISOFEED_RETURN_IF_ERROR(CheckBetween("count", spec.count(), 0, kMaxRows));
  return spec.count();
}

absl::StatusOr<NodePtr> CompileOrderNode(const proto::Stage& stage,
                                         Compiler& compiler, Chain& chain) {
  switch (stage.kind_case()) {
    case proto::Stage::kShuffle:
      return CompileShuffle(stage.shuffle(), compiler, chain);
    case proto::Stage::kShard:
      return CompileShard(stage.shard(), chain);
    case proto::Stage::kSplit:
      return CompileSplit(stage.split(), chain);
    case proto::Stage::kEnumerate:
      return CompileEnumerate(stage.enumerate(), compiler, chain);
    case proto::Stage::kFilter:
      return CompileFilter(stage.filter(), compiler, chain);
    case proto::Stage::kPack:
      return CompilePack(stage.pack(), compiler, chain);
    case proto::Stage::kUnbatch:
      return CompileUnbatch(stage.unbatch(), compiler, chain);
    case proto::Stage::kRepeat: {
      const proto::Repeat& spec = stage.repeat();
      ISOFEED_RETURN_IF_ERROR(CheckRowCount(spec.count()));
      return MakeRepeat(std::move(chain.order),
                        spec.has_count() ? spec.count() : kEndless,
                        compiler.StageId("repeat", chain));
    }
    case proto::Stage::kTake: {
      ISOFEED_ASSIGN_OR_RETURN(const uint64_t count, CountOf(stage.take()));
      return MakeSlice(std::move(chain.order), 0, 1, count);
    }
    default: {
      ISOFEED_ASSIGN_OR_RETURN(const uint64_t count, CountOf(stage.skip()));
      return MakeSlice(std::move(chain.order), count, 1, kEndless);
    }
  }
}

}  // namespace

absl::Status CompileOrderStage(const proto::Stage& stage, Compiler& compiler,
                               Chain& chain) {
  ISOFEED_ASSIGN_OR_RETURN(chain.order,
                           CompileOrderNode(stage, compiler, chain));
  return absl::OkStatus();
}

}  // namespace isofeed::internal
