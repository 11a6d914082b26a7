// Masks and depth maps: values for each pixel, which are moved and never
// blended.

#include <algorithm>
#include <cstring>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "src/base/features.h"
#include "src/base/status.h"
#include "src/image/axis_filter.h"
#include "src/image/follower.h"
#include "src/image/png_decoder.h"
#include "src/transforms/pad.h"

namespace isofeed::internal::image {

namespace {

constexpr int kOutside = -1;

// For each place along one axis of the output, that in the upright image.
std::vector<int> SourcesAlong(const Plan& plan, int ImageSize::*side,
                              int Box::*start, Step::Kind flip) {
  std::vector<int> sources(plan.upright.*side);
  std::iota(sources.begin(), sources.end(), 0);
  for (const Step& move : plan.moves) {
    if (move.kind == flip) std::ranges::reverse(sources);
    if (move.kind != Step::kWindow && move.kind != Step::kResize) continue;
    // As in torchvision, a mask takes kNearest unless the image has the other.
    const AxisFilter nearest(move.from.*side, move.to.size.*side,
                             move.interpolation == Interpolation::kNearestExact
                                 ? move.interpolation
                                 : Interpolation::kNearest);
    std::vector<int> moved(move.to.size.*side);
    for (int i = 0; i < move.to.size.*side; ++i) {
      const int place =
          move.kind == Step::kResize ? nearest.Begin(i) : i + move.to.*start;
      moved[i] =
          place >= 0 && place < move.from.*side ? sources[place] : kOutside;
    }
    sources = std::move(moved);
  }
  return sources;
}

// With a `kBytes` above 0, each copy is one instruction.
template <size_t kBytes>
void CopyPicked(const uint8_t* in, size_t in_bytes,
                const std::vector<int>& columns, const std::string& fill,
                std::byte* out) {
  const size_t bytes = kBytes > 0 ? kBytes : fill.size();
  for (const int column : columns) {
    if (column == kOutside || in == nullptr) {
      std::memcpy(out, fill.data(), bytes);
    } else if (kBytes == 2 && in_bytes == 1) {
      const uint16_t widened = in[column];
      std::memcpy(out, &widened, sizeof(widened));
    } else {
      std::memcpy(out, in + column * bytes, bytes);
    }
    out += bytes;
  }
}

class MaskFollower final : public Follower {
 public:
  MaskFollower(Feature output, bool encoded,
               std::optional<ImageSize> stored_size, std::string fill)
      : Follower(std::move(output)),
        encoded_(encoded),
        stored_size_(stored_size),
        fill_(std::move(fill)) {}

  absl::Status Follow(const Plan& plan, Cell in,
                      const FollowerCell& out) const override {
    Buffer buffer;
    ISOFEED_ASSIGN_OR_RETURN(const Pixels values,
                             Read(in, plan.upright, buffer));
    const size_t row_bytes = plan.output.width * fill_.size();
    if (row_bytes * plan.output.height > kMaxCellBytes)
      return Damaged("it would be ", Describe(plan.output),
                     ", which is more than 2 GiB; make the image smaller");
    const std::vector<int> columns =
        SourcesAlong(plan, &ImageSize::width, &Box::left, Step::kMirror);
    const auto copy = fill_.size() == 1   ? CopyPicked<1>
                      : fill_.size() == 2 ? CopyPicked<2>
                      : fill_.size() == 4 ? CopyPicked<4>
                                          : CopyPicked<0>;
    std::byte* next = out.Allocate(row_bytes * plan.output.height);
    for (const int row :
         SourcesAlong(plan, &ImageSize::height, &Box::top, Step::kUpsideDown)) {
      copy(row == kOutside ? nullptr : values.row(row), values.channels,
           columns, fill_, next);
      next += row_bytes;
    }
    return absl::OkStatus();
  }

 private:
  // The result has a channel for each byte of a pixel.
  absl::StatusOr<Pixels> Read(Cell in, ImageSize size, Buffer& buffer) const {
    const auto check_size = [&](ImageSize own) {
      if (own == size) return absl::OkStatus();
      return Damaged("it is ", Describe(own), ", but its image is ",
                     Describe(size), "; give them one size",
                     own == ImageSize{size.width, size.height}
                         ? ", or change apply_exif_orientation"
                         : "");
    };
    const auto* const bytes = reinterpret_cast<const uint8_t*>(in.data);
    if (encoded_) {
      ISOFEED_ASSIGN_OR_RETURN(
          const Pixels values,
          DecodePngValues({bytes, in.size}, check_size, buffer));
      if (static_cast<size_t>(values.channels) > fill_.size())
        return Damaged(
            "the PNG has 16-bit values; set the mask's sixteen_bits");
      return values;
    }
    ISOFEED_RETURN_IF_ERROR(check_size(stored_size_.value_or(size)));
    if (in.size != Area(size) * fill_.size())
      return Damaged("it has ", in.size / fill_.size(),
                     " pixels, but its image is ", Describe(size),
                     "; give them one size");
    return Pixels::Packed(bytes, size, static_cast<int>(fill_.size()));
  }

  bool encoded_;
  std::optional<ImageSize> stored_size_;
  // One pixel of the output.
  std::string fill_;
};

}  // namespace

absl::StatusOr<FollowerPtr> MakeMaskFollower(const Feature& input,
                                             const ImageMask& mask,
                                             std::optional<ImageSize> size) {
  constexpr int64_t kMostChannels = 4096;
  const std::vector<int64_t>& shape = input.shape;
  const bool encoded =
      input.dtype == DType::kUint8 && shape == std::vector{kVariable};
  const size_t sides = input.is_variable() ? 1 : 2;
  const int64_t channels = shape.size() > sides ? shape.back() : 1;
  if (shape.size() < sides || shape.size() > sides + 1 || channels < 1 ||
      channels > kMostChannels)
    return Invalid(
        "\"", ToString({input}),
        "\" is not a mask; give a PNG file, or values of the shape "
        "[height,width], [height,width,channels] or [-1,channels], with up to ",
        kMostChannels, " channels");
  if (mask.sixteen_bits && !encoded)
    return Invalid("\"", ToString({input}),
                   "\" is already decoded; leave out sixteen_bits");

  Feature output = {input.name,
                    mask.sixteen_bits ? DType::kUint16 : input.dtype,
                    {kVariable, channels}};
  if (size) output.shape = {size->height, size->width};
  if (size && (channels > 1 || shape.size() == 3))
    output.shape.push_back(channels);
  ISOFEED_ASSIGN_OR_RETURN(const std::string value,
                           PaddingBytes(output, mask.fill));
  std::string fill;
  for (int64_t c = 0; c < channels; ++c) fill += value;
  std::optional<ImageSize> stored_size;
  if (sides == 2)
    stored_size = {static_cast<int>(shape[0]), static_cast<int>(shape[1])};
  return std::make_unique<MaskFollower>(std::move(output), encoded, stored_size,
                                        std::move(fill));
}

}  // namespace isofeed::internal::image
