#ifndef ISOFEED_SRC_IMAGE_EFFECTS_HUE_H_
#define ISOFEED_SRC_IMAGE_EFFECTS_HUE_H_

#include <cstdint>

#include "src/image/effects/arithmetic.h"

namespace isofeed::internal::image::effects {

// Turns each colour round the circle of hues. Its largest and its smallest
// value stay as they are.
struct Hue {
  template <typename Picture>
  ISOFEED_PORTABLE Pixel Paint(const Picture& in, int y, int x) const {
    const Pixel pixel = in.At(y, x);
    const int red = ChannelOf(pixel, 0);
    const int green = ChannelOf(pixel, 1);
    const int blue = ChannelOf(pixel, 2);
    const int top = Max(red, Max(green, blue));
    const int chroma = top - Min(red, Min(green, blue));
    // A sixth of the circle is as long as the chroma, which spares a division.
    const int hue = top == red ? green - blue + (green < blue ? 6 * chroma : 0)
                    : top == green ? 2 * chroma + blue - red
                                   : 4 * chroma + red - green;
    const int sixth = chroma * kFactorOne;
    return EachChannel([&](int c) {
      int place = hue * kFactorOne + 6 * chroma * shift + (5 - 2 * c) * sixth;
      place -= place >= 12 * sixth  ? 12 * sixth
               : place >= 6 * sixth ? 6 * sixth
                                    : 0;
      const int drop = Clamp(Min(place, 4 * sixth - place), 0, sixth);
      return top - ((drop + kFactorOne / 2) >> kFactorBits);
    });
  }

  // A share of the circle, as a factor from 0 to below 1.
  int shift;
};

}  // namespace isofeed::internal::image::effects

#endif  // ISOFEED_SRC_IMAGE_EFFECTS_HUE_H_
