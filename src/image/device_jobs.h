#ifndef ISOFEED_SRC_IMAGE_DEVICE_JOBS_H_
#define ISOFEED_SRC_IMAGE_DEVICE_JOBS_H_

// The CPU's side of the image stage on a device. src/image/device has the rest.

#include <cstddef>

#include "src/image/jpeg_decoder.h"
#include "src/image/plan.h"
#include "src/load/device_stage.h"

namespace isofeed::internal::image {

// Writes the job that decodes a file and carries out a plan, into room from
// `offload`. Returns null if the device does not take such a job.
const std::byte* WriteDeviceJob(const SequentialJpeg& jpeg, const Plan& plan,
                                bool grayscale, Offload& offload);

void RunDeviceJobsOnHost(const DeviceLaunch& launch);

}  // namespace isofeed::internal::image

#endif  // ISOFEED_SRC_IMAGE_DEVICE_JOBS_H_
