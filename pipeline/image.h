#ifndef ISOFEED_PIPELINE_IMAGE_H_
#define ISOFEED_PIPELINE_IMAGE_H_

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

namespace isofeed {

// The options of Dataset::Image. docs/images.md defines each to the pixel.

struct ImageSize {
  int height = 0;
  int width = 0;

  bool operator==(const ImageSize&) const = default;
};

// Every resize is bilinear and antialiased.
struct Resize {
  int height = 0;
  int width = 0;
};

// Keeps the aspect ratio.
struct ResizeShorterSide {
  int length = 0;
};

// Pads a smaller image with zeros.
struct CenterCrop {
  int height = 0;
  int width = 0;
};

// Adds `padding` zeros on every side, then crops at a random place.
struct RandomCrop {
  int height = 0;
  int width = 0;
  int padding = 0;
};

// Crops a random box and resizes it, by torchvision's rule.
struct RandomResizedCrop {
  int height = 0;
  int width = 0;
  // The box's share of the image.
  double min_area = 0.08;
  double max_area = 1;
  // The box's width over its height.
  double min_aspect = 3.0 / 4;
  double max_aspect = 4.0 / 3;
};

// Swaps left and right.
struct RandomFlip {
  double probability = 0.5;
};

using ImageOperation = std::variant<Resize, ResizeShorterSide, CenterCrop,
                                    RandomCrop, RandomResizedCrop, RandomFlip>;

struct ImageOptions {
  // Applied in this order.
  std::vector<ImageOperation> operations = {};

  // The rest apply to encoded images only.

  // One channel in place of RGB.
  bool grayscale = false;
  // Turns each image upright before the operations.
  bool apply_exif_orientation = false;
  // The size of every image before the operations. One that differs is a bad
  // record.
  std::optional<ImageSize> expected_size = {};
  // A larger image is a bad record.
  int64_t max_pixels = int64_t{1} << 26;
};

}  // namespace isofeed

#endif  // ISOFEED_PIPELINE_IMAGE_H_
