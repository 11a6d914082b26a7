#ifndef ISOFEED_SRC_REPLAY_RECORDED_STEPS_H_
#define ISOFEED_SRC_REPLAY_RECORDED_STEPS_H_

#include <memory>

#include "src/order/batching.h"
#include "src/order/steps.h"
#include "src/replay/recording_file.h"

namespace isofeed::internal {

// The steps of a recording that lie within `bounds`. `order` is the recorded
// pipeline's, and must outlive them; only its batch's shape is used.
std::unique_ptr<Steps> MakeRecordedSteps(
    std::shared_ptr<const RecordingFile> file, const BatchedOrder& order,
    const RunBounds& bounds, Replica replica);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_REPLAY_RECORDED_STEPS_H_
