#ifndef ISOFEED_SRC_IMAGE_EFFECTS_BRIGHTNESS_H_
#define ISOFEED_SRC_IMAGE_EFFECTS_BRIGHTNESS_H_

#include <cstdint>

#include "src/image/effects/arithmetic.h"

namespace isofeed::internal::image::effects {

// Blends with black.
struct Brightness {
  template <typename Picture>
  ISOFEED_PORTABLE Pixel Paint(const Picture& in, int y, int x) const {
    const auto pixel = in.At(y, x);
    return EachChannel(
        [&](int c) { return Blend(0, ChannelOf(pixel, c), factor); });
  }

  int factor;
};

}  // namespace isofeed::internal::image::effects

#endif  // ISOFEED_SRC_IMAGE_EFFECTS_BRIGHTNESS_H_
