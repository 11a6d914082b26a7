#ifndef ISOFEED_SRC_IMAGE_PLAN_H_
#define ISOFEED_SRC_IMAGE_PLAN_H_

#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "isofeed/pipeline/image.h"
#include "isofeed/rng/rng.h"
#include "src/image/effects/effect.h"
#include "src/image/pixels.h"

namespace isofeed::internal::image {

// One move on pixels, with every random choice made.
struct Step {
  enum Kind {
    kWindow,
    kResize,
    kMirror,
    kResizeAndMirror,
    kUpsideDown,
    kTranspose,
    kEffect
  };

  Kind kind;
  ImageSize from;
  // The result's size. A window also has a place, and may reach outside its
  // input, where it sees zeros.
  Box to;
  // The part of the result that later steps read.
  Box needed = {};
  // For a resize.
  Interpolation interpolation = Interpolation::kBilinear;
  // For an effect.
  effects::Effect effect = {};
};

// What becomes of one image. It is settled from the size alone, so that only
// the pixels that reach the output are decoded and resized.
struct Plan {
  // The part of the stored image that the steps read.
  Box source;
  // Each makes its `needed` from that of the one before.
  std::vector<Step> steps;
  ImageSize output;

  // For features that follow the image: its size once it stands upright, and
  // from there each window, resize and flip, on whole images.
  ImageSize upright;
  std::vector<Step> moves;
};

// The size of an image once EXIF `orientation` has been applied.
inline ImageSize UprightSize(ImageSize stored, int orientation) {
  return orientation >= 5 ? ImageSize{stored.width, stored.height} : stored;
}

// Overwrites `plan`, reusing its memory. Requires valid options. Recordings
// depend on the draws and on their order, so neither may change.
absl::Status MakePlan(ImageSize stored, int orientation,
                      const ImageOptions& options, Rng& rng, Plan& plan);

}  // namespace isofeed::internal::image

#endif  // ISOFEED_SRC_IMAGE_PLAN_H_
