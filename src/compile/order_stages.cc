#include <utility>

#include "src/compile/checks.h"
#include "src/compile/compiler.h"
#include "src/compile/limits.h"
#include "src/order/indexed.h"

namespace isofeed::internal {

namespace {

absl::StatusOr<NodePtr> CompileShuffle(const proto::Shuffle& spec,
                                       Compiler& compiler, Chain& chain) {
  ShuffleRule rule = {
      .stage_id = compiler.StageId("shuffle", chain, spec.name()),
      .fixed = spec.fixed(),
      .block = spec.block()};
  if (spec.block() != 0) {
    rule.window = spec.window() != 0 ? spec.window()
                                     : SaturatingMultiply(spec.block(), 32);
    ISOFEED_RETURN_IF_ERROR(CheckBetween("window", rule.window, 1, kMaxRows));
  } else if (spec.window() != 0) {
    return Invalid(
        "window is ", spec.window(),
        " but there is no block; give both, or neither for a global shuffle");
  }
  return MakeShuffle(std::move(chain.order), rule);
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
