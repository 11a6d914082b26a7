#ifndef ISOFEED_TESTS_PROPERTY_LANE_MODEL_H_
#define ISOFEED_TESTS_PROPERTY_LANE_MODEL_H_

#include <cstdint>

#include "tests/property/model.h"

namespace isofeed::model {

// How many of `count` things the visit's lane gets.
uint64_t ShareOf(uint64_t count, uint64_t lanes, Visit visit);

// The lane's run of the input's rows.
Model LaneRun(Model input, uint64_t lanes);
// The first shuffle of a pipeline that has lanes.
Model ShuffleIntoLanes(const Model& input, const ShuffleOptions& options,
                       uint64_t lanes);
Model MergeLanes(Model input, uint64_t lanes, uint64_t first_size,
                 const std::vector<BatchPhase>& phases);

}  // namespace isofeed::model

#endif  // ISOFEED_TESTS_PROPERTY_LANE_MODEL_H_
