#ifndef ISOFEED_SRC_IMAGE_APPLY_EFFECT_H_
#define ISOFEED_SRC_IMAGE_APPLY_EFFECT_H_

#include <cstdint>

#include "src/image/effects/effect.h"
#include "src/image/pixels.h"

namespace isofeed::internal::image {

// Writes `part` of the changed image, packed. `in` is the whole image, and has
// one channel or three.
void ApplyEffect(const effects::Effect& effect, const Pixels& in,
                 const Box& part, uint8_t* out);

}  // namespace isofeed::internal::image

#endif  // ISOFEED_SRC_IMAGE_APPLY_EFFECT_H_
