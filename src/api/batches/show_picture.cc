#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "isofeed/pipeline/show.h"
#include "src/api/batches/shown_batch.h"
#include "src/image/png_encoder.h"
#include "src/transforms/convert_row.h"

namespace isofeed {

namespace internal {
namespace {

// A tensor whose rows are images, with their channels first or last.
class ImageRows {
 public:
  static std::optional<ImageRows> Of(const Tensor& tensor) {
    const std::vector<int64_t>& shape = tensor.shape;
    const auto is_channels = [](int64_t extent) {
      return extent == 1 || extent == 3 || extent == 4;
    };
    if (tensor.offsets != nullptr || tensor.size_bytes() == 0)
      return std::nullopt;
    if (shape.size() == 3)
      return ImageRows(tensor, shape[1], shape[2], 1, false);
    if (shape.size() == 4 && is_channels(shape[3]))
      return ImageRows(tensor, shape[1], shape[2], shape[3], false);
    if (shape.size() == 4 && is_channels(shape[1]))
      return ImageRows(tensor, shape[2], shape[3], shape[1], true);
    return std::nullopt;
  }

  size_t height() const { return height_; }
  size_t width() const { return width_; }

  // Makes the lowest finite value of these rows black, and the highest white.
  void FitRange(const std::vector<size_t>& rows) {
    if (tensor_->dtype == DType::kUint8) return;
    black_ = INFINITY;
    white_ = -INFINITY;
    const size_t values = height_ * width_ * channels_;
    for (const size_t row : rows) {
      for (size_t i = row * values; i < (row + 1) * values; ++i) {
        const double value = ValueAt(i);
        if (!std::isfinite(value)) continue;
        black_ = std::min(black_, value);
        white_ = std::max(white_, value);
      }
    }
  }

  void WriteRgba(size_t row, size_t y, size_t x, uint8_t* out) const {
    const size_t pixels = height_ * width_;
    const size_t pixel = y * width_ + x;
    out[3] = UINT8_MAX;
    for (size_t c = 0; c < std::max<size_t>(channels_, 3); ++c) {
      const size_t channel = c % channels_;
      const double value =
          ValueAt(row * pixels * channels_ +
                  (channels_first_ ? channel * pixels + pixel
                                   : pixel * channels_ + channel));
      const double level = (value - black_) / (white_ - black_);
      out[c] = level > 0 ? std::lround(std::min(level, 1.0) * UINT8_MAX) : 0;
    }
  }

 private:
  ImageRows(const Tensor& tensor, size_t height, size_t width, size_t channels,
            bool channels_first)
      : tensor_(&tensor),
        height_(height),
        width_(width),
        channels_(channels),
        channels_first_(channels_first) {}

  double ValueAt(size_t index) const {
    return ToDouble(tensor_->dtype,
                    static_cast<const std::byte*>(tensor_->data) +
                        index * SizeOf(tensor_->dtype));
  }

  const Tensor* tensor_;
  size_t height_, width_, channels_;
  bool channels_first_;
  double black_ = 0;
  double white_ = UINT8_MAX;
};

// The gaps between the images, and the places of masked rows, are transparent.
absl::StatusOr<std::string> DrawGrid(ImageRows images,
                                     absl::Span<const bool> mask) {
  constexpr size_t kGap = 2;
  constexpr size_t kMostPixels = size_t{1} << 26;
  size_t columns = 1;
  while (columns * columns < mask.size()) ++columns;
  const size_t lines = (mask.size() + columns - 1) / columns;
  const size_t height = lines * (images.height() + kGap) - kGap;
  const size_t width = columns * (images.width() + kGap) - kGap;
  if (height > kMostPixels / width)
    return Invalid("a picture of ", width, " by ", height,
                   " is above the limit of 2^26 pixels; show fewer rows");
  std::vector<size_t> rows;
  for (size_t row = 0; row < mask.size(); ++row) {
    if (mask[row]) rows.push_back(row);
  }
  images.FitRange(rows);
  std::vector<uint8_t> pixels(4 * height * width);
  for (const size_t row : rows) {
    const size_t top = row / columns * (images.height() + kGap);
    const size_t left = row % columns * (images.width() + kGap);
    for (size_t y = 0; y < images.height(); ++y) {
      for (size_t x = 0; x < images.width(); ++x)
        images.WriteRgba(row, y, x,
                         &pixels[4 * ((top + y) * width + left + x)]);
    }
  }
  return image::EncodeRgbaAsPng(pixels, height, width);
}

}  // namespace
}  // namespace internal

absl::StatusOr<std::string> ShowPicture(const Batch& batch,
                                        const ShowOptions& options) {
  ISOFEED_ASSIGN_OR_RETURN(const std::vector<size_t> features,
                           internal::FeaturesToShow(batch, options));
  const auto mask = batch.mask().values<bool>().subspan(0, options.rows);
  if (mask.empty())
    return internal::Invalid(
        "there is no row to draw; choose another step or replica, or more "
        "rows");
  for (const size_t feature : features) {
    if (const auto images = internal::ImageRows::Of(batch[feature]))
      return internal::DrawGrid(*images, mask);
  }
  return internal::Invalid(
      "nothing in {", ToString(internal::Subschema(batch.schema(), features)),
      "} is an image of a fixed height and width, with 1, 3 or 4 channels; "
      "decode and resize it with an image stage");
}

}  // namespace isofeed
