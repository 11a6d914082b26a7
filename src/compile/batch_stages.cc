#include "src/compile/checks.h"
#include "src/compile/compiler.h"
#include "src/compile/limits.h"

namespace isofeed::internal {

absl::Status CompileBatchStage(const proto::Stage& stage, Compiler& compiler,
                               Chain& /*chain*/) {
  BatchedOrder& order = compiler.pipeline().order;
  ISOFEED_RETURN_IF_ERROR(
      CheckBetween("size", stage.batch().size(), 1, kMaxBatchRows));
  ISOFEED_RETURN_IF_ERROR(
      CheckBetween("remainder", stage.batch().remainder(), 0, 2));
  order.batch_size = stage.batch().size();
  order.remainder = static_cast<Remainder>(stage.batch().remainder());
  return absl::OkStatus();
}

}  // namespace isofeed::internal
