// With lanes, the nodes between MakeLaneRun and MakeLaneMerge give one list of
// rows for each lane, and each lane is planned in a workspace of its own.
// docs/order.md defines the order.

#ifndef ISOFEED_SRC_ORDER_LANES_H_
#define ISOFEED_SRC_ORDER_LANES_H_

#include <cstdint>

#include "src/order/batch_schedule.h"
#include "src/order/node.h"

namespace isofeed::internal {

// The lane's share of an input of known size: one of `lanes` runs of
// consecutive rows. The input is visited with the pipeline's seed.
NodePtr MakeLaneRun(NodePtr input, uint32_t lanes);

// Leaves out the lane's share of `skipped` rows, and then takes its share of
// `taken`.
NodePtr MakeLaneSlice(NodePtr input, uint32_t lanes, uint64_t skipped,
                      uint64_t taken);

// Deals the lanes' rows into batches. It must be the root of an epoch's order.
NodePtr MakeLaneMerge(NodePtr input, uint32_t lanes, BatchSchedule schedule);

// Whether the first `count` rows of `root` reach those that its lanes had left
// over at the end of the epoch. False if it has no lanes.
bool ReachesRestOfLanes(const Node& root, Workspace& workspace,
                        const Visit& visit, uint64_t count);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_ORDER_LANES_H_
