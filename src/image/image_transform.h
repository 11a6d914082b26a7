#ifndef ISOFEED_SRC_IMAGE_IMAGE_TRANSFORM_H_
#define ISOFEED_SRC_IMAGE_IMAGE_TRANSFORM_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "src/image/follower.h"
#include "src/load/transform.h"

namespace isofeed::internal::image {

// What the stage knows of its input when the pipeline is built.
struct InputLayout {
  // True for the output of an earlier stage whose sizes vary. The transform's
  // second input then gives each row's shape.
  bool has_shapes() const { return !encoded && !size; }

  bool encoded;
  int channels;
  std::optional<ImageSize> size;
};

// All that an image stage makes. Its numbers count the transform's inputs and
// outputs, and input 0 is the image.
struct ImageStagePlan {
  // One draw of the operations. A stage without views has one.
  struct View {
    ImageOptions options;
    // Keys the draws.
    uint64_t stage_id;
    // Empty if the stage's feature is a mask, which a follower writes.
    std::optional<size_t> pixels_output = {};
    // Empty if the size is fixed.
    std::optional<size_t> shape_output = {};
  };
  struct Following {
    FollowerPtr follower;
    std::optional<size_t> input;
    size_t output;
  };

  InputLayout layout;
  std::vector<View> views = {};
  // These follow the only view.
  std::vector<Following> followers = {};
};

std::unique_ptr<Transform> MakeImageTransform(ImageStagePlan stage);

}  // namespace isofeed::internal::image

#endif  // ISOFEED_SRC_IMAGE_IMAGE_TRANSFORM_H_
