#ifndef ISOFEED_SRC_API_RUNNING_INTERRUPTIBLE_STEPS_H_
#define ISOFEED_SRC_API_RUNNING_INTERRUPTIBLE_STEPS_H_

#include <memory>

#include "src/api/running/job.h"
#include "src/order/steps.h"

namespace isofeed::internal {

// The steps of the job's run. If an InterruptScope cancels the planning of a
// step, that step can be asked for again. `job` must outlive the last Plan.
std::unique_ptr<Steps> MakeInterruptibleSteps(const Job& job, Replica replica);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_API_RUNNING_INTERRUPTIBLE_STEPS_H_
