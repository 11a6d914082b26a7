#ifndef ISOFEED_SRC_IMAGE_RENDER_H_
#define ISOFEED_SRC_IMAGE_RENDER_H_

#include <cstdint>

#include "src/image/pixels.h"
#include "src/image/plan.h"
#include "src/image/resize.h"

namespace isofeed::internal::image {

// Carries out plans. Not thread-safe.
class Renderer {
 public:
  // `source` holds the pixels of plan.source. Writes plan.output, packed.
  void Run(const Plan& plan, Pixels source, uint8_t* out);

  void ReleaseIfLarge() {
    for (Buffer& buffer : buffers_) buffer.ReleaseIfLarge();
  }

 private:
  void RunStep(const Step& step, const Pixels& in, uint8_t* out);

  Resizer resizer_;
  Buffer buffers_[2];
};

}  // namespace isofeed::internal::image

#endif  // ISOFEED_SRC_IMAGE_RENDER_H_
