#ifndef ISOFEED_PIPELINE_IMAGE_H_
#define ISOFEED_PIPELINE_IMAGE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace isofeed {

// The options of Dataset::Image. docs/images.md defines each to the pixel. The
// parameters and their defaults are those of torchvision's transforms.

struct ImageSize {
  int height = 0;
  int width = 0;

  bool operator==(const ImageSize&) const = default;
};

enum class Interpolation {
  // In a resize, kBilinear and kBicubic are antialiased.
  kBilinear,
  // In a resize, takes the input pixel under the output pixel's top left
  // corner.
  kNearest,
  // Takes the input pixel under the output pixel's centre.
  kNearestExact,
  kBicubic
};

// Operations that move pixels. Masks, boxes and key points follow them.

struct Resize {
  int height = 0;
  int width = 0;
  Interpolation interpolation = Interpolation::kBilinear;
};

// Resizes the image so that its shorter side has `length` pixels, and keeps the
// aspect ratio.
struct ResizeShorterSide {
  int length = 0;
  // If the longer side would exceed this, the image shrinks further to fit. 0
  // means no limit.
  int max_longer_side = 0;
  Interpolation interpolation = Interpolation::kBilinear;
};

// ResizeShorterSide, to a random length from min_length to below max_length.
struct RandomResize {
  int min_length = 0;
  int max_length = 0;
  int max_longer_side = 0;
  Interpolation interpolation = Interpolation::kBilinear;
};

// Crops the centre of the image. A smaller image is padded with zeros.
struct CenterCrop {
  int height = 0;
  int width = 0;
};

// Adds `padding` zeros on every side, then crops at a random place.
struct RandomCrop {
  int height = 0;
  int width = 0;
  int padding = 0;
  // If the padded image is still smaller than the crop, adds the missing number
  // of pixels on both sides. Without this, such an image is a bad record.
  bool pad_if_needed = false;
};

// Crops a random box and resizes it, by torchvision's rule.
struct RandomResizedCrop {
  int height = 0;
  int width = 0;
  // The range of the box's area, as a share of the image's area.
  double min_area = 0.08;
  double max_area = 1;
  // The range of the box's width divided by its height.
  double min_aspect = 3.0 / 4;
  double max_aspect = 4.0 / 3;
  Interpolation interpolation = Interpolation::kBilinear;
};

// Swaps left and right, or else top and bottom.
struct RandomFlip {
  double probability = 0.5;
  bool vertical = false;
};

// Pads the image to this size, with zeros below and to the right. A larger
// image is a bad record.
struct PadTo {
  int height = 0;
  int width = 0;
};

// Operations that change pixels. They need one channel or three.

// Each comment says what Adjust::amount is.
enum class Adjustment {
  // For these four, a factor. 1 changes nothing.
  kBrightness,
  kContrast,
  kSaturation,
  kSharpness,
  // A share of the colour circle, from -0.5 to 0.5.
  kHue,
  // The bits to keep.
  kPosterize,
  // The lowest value that is inverted, so 0 inverts all.
  kSolarize,
  // These two have no amount.
  kAutoContrast,
  kEqualize,
  // The rest move pixels, and fill with zeros. For these two, the slope.
  kShearX,
  kShearY,
  // Pixels to the right, or down.
  kTranslateX,
  kTranslateY,
  // Degrees anticlockwise.
  kRotate
};

// Makes one adjustment by a fixed amount. RandAugment and TrivialAugment choose
// among the same adjustments at random.
struct Adjust {
  Adjustment adjustment = Adjustment::kBrightness;
  double amount = 0;
  double probability = 1;
  // For the adjustments that move pixels. It must be kNearest or kBilinear.
  Interpolation interpolation = Interpolation::kNearest;
};

// Adjusts the brightness, contrast, saturation and hue, in a random order. For
// each of the first three, a value v draws a factor from 1 - v to 1 + v. For
// the hue, it draws a shift from -v to v.
struct ColorJitter {
  double brightness = 0;
  double contrast = 0;
  double saturation = 0;
  double hue = 0;
  double probability = 1;
};

// Turns the image grey, and keeps its number of channels.
struct RandomGrayscale {
  double probability = 0.1;
};

struct GaussianBlur {
  // The kernel's width in pixels, which must be odd and at most 63.
  int kernel_size = 0;
  double min_sigma = 0.1;
  double max_sigma = 2;
  double probability = 1;
};

// Inverts the values from `threshold` up.
struct RandomSolarize {
  int threshold = 128;
  double probability = 0.5;
};

// Overwrites a random box.
struct RandomErasing {
  double probability = 0.5;
  // The range of the box's area, as a share of the image's area.
  double min_area = 0.02;
  double max_area = 0.33;
  // The range of the box's height divided by its width.
  double min_aspect = 0.3;
  double max_aspect = 3.3;
  // What fills the box: one value from 0 to 255, or one for each channel. Empty
  // means black.
  std::vector<int> value = {};
  // Writes uniform random values in place of `value`.
  bool noise = false;
};

// Makes `count` random adjustments, each of the strength `magnitude` on a scale
// from 0 to bins - 1.
struct RandAugment {
  int count = 2;
  int magnitude = 9;
  int bins = 31;
  Interpolation interpolation = Interpolation::kNearest;
};

// Makes one random adjustment of a random strength, as TrivialAugmentWide does.
struct TrivialAugment {
  int bins = 31;
  Interpolation interpolation = Interpolation::kNearest;
};

using ImageOperation =
    std::variant<Resize, ResizeShorterSide, CenterCrop, RandomCrop,
                 RandomResizedCrop, RandomFlip, RandomResize, PadTo, Adjust,
                 ColorJitter, RandomGrayscale, GaussianBlur, RandomSolarize,
                 RandomErasing, RandAugment, TrivialAugment>;

// Features that go through the same crops, resizes and flips as the image.
// Their coordinates refer to the image as it stands upright.

// A value for each pixel, such as a class or a depth: an array, or a PNG whose
// palette indices or grey values are taken as they are. Values are never
// blended.
struct ImageMask {
  std::string feature = {};
  // The mask's value where the image is padded, such as a class that the loss
  // ignores.
  double fill = 0;
  // Reads a PNG as uint16, and not as uint8.
  bool sixteen_bits = false;
};

// float32 boxes in pixels: left, top, right and bottom. Each is clipped to the
// output, so one that was cropped away stays, with no area.
struct ImageBoxes {
  std::string feature = {};
  // The last two numbers are the width and the height instead, as in COCO.
  bool xywh = false;
};

// float32 points in pixels: x and y.
struct ImageKeyPoints {
  std::string feature = {};
  // Each point has a third number, which becomes 0 if it is outside the output.
  bool visibility = false;
  // In a mirrored image, point i of each object is its former point
  // flip_order[i]. Use it to swap pairs such as the left and the right hand.
  std::vector<int> flip_order = {};
};

// One of several images that are made from one decoded image, each with random
// draws of its own.
struct ImageView {
  // The name of the feature that the view becomes.
  std::string name = {};
  std::vector<ImageOperation> operations = {};
};

struct ImageOptions {
  // Applied in this order.
  std::vector<ImageOperation> operations = {};

  // The next four options apply only to encoded images, not to decoded pixels.

  // Decodes to one grey channel in place of RGB.
  bool grayscale = false;
  // Turns each image upright by its EXIF orientation, before the operations.
  bool apply_exif_orientation = false;
  // The size of every image before the operations. One that differs is a bad
  // record.
  std::optional<ImageSize> expected_size = {};
  // An image with more pixels than this is a bad record.
  int64_t max_pixels = int64_t{1} << 26;

  // To read a mask that has no image, name it both here and as the stage's
  // feature.
  std::vector<ImageMask> masks = {};
  std::vector<ImageBoxes> boxes = {};
  std::vector<ImageKeyPoints> key_points = {};
  // If this is not empty, the stage adds a float32[4] feature of this name. It
  // holds the box of the upright image that the output shows: left, top, right
  // and bottom.
  std::string crop_feature = {};
  // If this is not empty, the stage adds a bool[2] feature of this name. It
  // tells whether the output is flipped from left to right, and from top to
  // bottom.
  std::string flip_feature = {};

  // Give these in place of `operations`, to make several images. The views
  // replace the stage's feature, and cannot have masks, boxes or key points.
  std::vector<ImageView> views = {};
};

}  // namespace isofeed

#endif  // ISOFEED_PIPELINE_IMAGE_H_
