#include "src/compile/lanes.h"

#include <utility>

#include "absl/status/status.h"
#include "src/base/status.h"
#include "src/compile/description.h"
#include "src/order/lanes.h"
#include "src/order/scanned.h"

namespace isofeed::internal {

absl::Status EnterLanes(const Compiler& compiler, Chain& chain) {
  if (compiler.lanes() == 1 || std::exchange(chain.in_lanes, true))
    return absl::OkStatus();
  ISOFEED_ASSIGN_OR_RETURN(chain.order, IndexIfStable(std::move(chain.order)));
  chain.order = MakeLaneRun(std::move(chain.order), compiler.lanes());
  return absl::OkStatus();
}

absl::Status CheckEachLaneHasRows(const Compiler& compiler, Chain& chain) {
  const Traits& traits = chain.order->traits();
  if (!chain.in_lanes || traits.size || !traits.sized_by_lane)
    return absl::OkStatus();
  chain.order->Number();
  // The odd rows go to the first lanes, so the last is the first to be empty.
  Workspace last;
  last.lane = compiler.lanes() - 1;
  if (chain.order->Count(last, {}, 1) > 0) return absl::OkStatus();
  return Invalid("its input has too few rows for each of ", compiler.lanes(),
                 " lanes to get one; use fewer lanes, or concatenate the "
                 "source with itself until it has enough");
}

absl::Status MergeLanes(Compiler& compiler, Chain& chain) {
  if (compiler.lanes() == 1) return absl::OkStatus();
  const BatchedOrder& order = compiler.pipeline().order;
  if (order.buckets != nullptr)
    return Invalid(
        "bucket_by_sequence_length does not work with lanes; use padded_batch "
        "or pack, or leave out `lanes`");
  ISOFEED_RETURN_IF_ERROR(EnterLanes(compiler, chain));
  chain.order =
      MakeLaneMerge(std::move(chain.order), compiler.lanes(), order.schedule);
  return absl::OkStatus();
}

}  // namespace isofeed::internal

namespace isofeed {

Dataset Dataset::WithLanes(uint32_t lanes) const {
  proto::Pipeline spec = description_->spec;
  spec.set_lanes(lanes);
  return internal::DatasetAccess::FromSpec(std::move(spec), description_->code,
                                           description_->origin,
                                           description_->status);
}

}  // namespace isofeed
