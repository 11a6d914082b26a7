#include "src/image/options.h"

#include <variant>

#include "isofeed/proto/image.pb.h"
#include "src/base/features.h"
#include "src/base/status.h"
#include "src/image/pixels.h"

namespace isofeed::internal::image {

namespace {

using OperationSpec = proto::Image::Operation;

// So that no image, with all its channels, outgrows a cell.
constexpr int64_t kLargestImage = kMaxCellBytes / kMaxChannels;

template <typename From, typename To>
void WriteSize(const From& from, To* to) {
  to->set_height(from.height);
  to->set_width(from.width);
}

struct OperationWriter {
  OperationSpec& spec;

  void operator()(const Resize& resize) const {
    WriteSize(resize, spec.mutable_resize());
  }
  void operator()(const ResizeShorterSide& resize) const {
    spec.mutable_resize_shorter_side()->set_length(resize.length);
  }
  void operator()(const CenterCrop& crop) const {
    WriteSize(crop, spec.mutable_center_crop());
  }
  void operator()(const RandomCrop& crop) const {
    WriteSize(crop, spec.mutable_random_crop());
    spec.mutable_random_crop()->set_padding(crop.padding);
  }
  void operator()(const RandomResizedCrop& crop) const {
    const RandomResizedCrop usual;
    auto* const out = spec.mutable_random_resized_crop();
    WriteSize(crop, out);
    if (crop.min_area != usual.min_area) out->set_min_area(crop.min_area);
    if (crop.max_area != usual.max_area) out->set_max_area(crop.max_area);
    if (crop.min_aspect != usual.min_aspect)
      out->set_min_aspect(crop.min_aspect);
    if (crop.max_aspect != usual.max_aspect)
      out->set_max_aspect(crop.max_aspect);
  }
  void operator()(const RandomFlip& flip) const {
    auto* const out = spec.mutable_random_flip();
    if (flip.probability != RandomFlip().probability)
      out->set_probability(flip.probability);
  }
};

template <typename T>
absl::Status CheckBetween(const char* owner, const char* field, T value, T low,
                          T high) {
  if (value >= low && value <= high) return absl::OkStatus();  // Not NaN.
  return Invalid(owner, field, " is ", value, "; give a value from ", low,
                 " to ", high);
}

template <typename Result, typename Spec>
absl::StatusOr<Result> ReadSize(const char* owner, const Spec& spec) {
  ISOFEED_RETURN_IF_ERROR(
      CheckBetween(owner, ".height", spec.height(), 1, kMaxSide));
  ISOFEED_RETURN_IF_ERROR(
      CheckBetween(owner, ".width", spec.width(), 1, kMaxSide));
  const ImageSize size = {spec.height(), spec.width()};
  if (Area(size) > kLargestImage) {
    return Invalid(owner, " is ", Describe(size), "; give a size of at most ",
                   kLargestImage, " pixels");
  }
  return Result{size.height, size.width};
}

absl::StatusOr<RandomResizedCrop> ReadResizedCrop(
    const proto::Image::RandomResizedCrop& spec) {
  const char* const name = "random_resized_crop";
  ISOFEED_ASSIGN_OR_RETURN(auto crop, ReadSize<RandomResizedCrop>(name, spec));
  if (spec.has_min_area()) crop.min_area = spec.min_area();
  if (spec.has_max_area()) crop.max_area = spec.max_area();
  if (spec.has_min_aspect()) crop.min_aspect = spec.min_aspect();
  if (spec.has_max_aspect()) crop.max_aspect = spec.max_aspect();
  ISOFEED_RETURN_IF_ERROR(
      CheckBetween(name, ".max_area", crop.max_area, 0.0, 1.0));
  ISOFEED_RETURN_IF_ERROR(
      CheckBetween(name, ".min_area", crop.min_area, 0.0, crop.max_area));
  ISOFEED_RETURN_IF_ERROR(
      CheckBetween(name, ".max_aspect", crop.max_aspect, 1e-3, 1e3));
  ISOFEED_RETURN_IF_ERROR(CheckBetween(name, ".min_aspect", crop.min_aspect,
                                       1e-3, crop.max_aspect));
  return crop;
}

absl::StatusOr<ImageOperation> ReadOperation(const OperationSpec& spec) {
  switch (spec.kind_case()) {
    case OperationSpec::kResize:
      return ReadSize<Resize>("resize", spec.resize());
    case OperationSpec::kResizeShorterSide: {
      const int length = spec.resize_shorter_side().length();
      ISOFEED_RETURN_IF_ERROR(
          CheckBetween("resize_shorter_side", ".length", length, 1, kMaxSide));
      return ResizeShorterSide{length};
    }
    case OperationSpec::kCenterCrop:
      return ReadSize<CenterCrop>("center_crop", spec.center_crop());
    case OperationSpec::kRandomCrop: {
      ISOFEED_ASSIGN_OR_RETURN(
          auto crop, ReadSize<RandomCrop>("random_crop", spec.random_crop()));
      crop.padding = spec.random_crop().padding();
      ISOFEED_RETURN_IF_ERROR(
          CheckBetween("random_crop", ".padding", crop.padding, 0, kMaxSide));
      return crop;
    }
    case OperationSpec::kRandomResizedCrop:
      return ReadResizedCrop(spec.random_resized_crop());
    case OperationSpec::kRandomFlip: {
      RandomFlip flip;
      if (spec.random_flip().has_probability())
        flip.probability = spec.random_flip().probability();
      ISOFEED_RETURN_IF_ERROR(CheckBetween("random_flip", ".probability",
                                           flip.probability, 0.0, 1.0));
      return flip;
    }
    case OperationSpec::KIND_NOT_SET:
      break;
  }
  return Invalid(
      "an operation is empty; give one of resize, resize_shorter_side, "
      "center_crop, random_crop, random_resized_crop and random_flip");
}

}  // namespace

proto::Image ToProto(const std::string& feature, const ImageOptions& options) {
  proto::Image spec;
  spec.set_feature(feature);
  for (const ImageOperation& operation : options.operations)
    std::visit(OperationWriter{*spec.add_operations()}, operation);
  spec.set_grayscale(options.grayscale);
  spec.set_apply_exif_orientation(options.apply_exif_orientation);
  if (options.expected_size)
    WriteSize(*options.expected_size, spec.mutable_expected_size());
  if (options.max_pixels != ImageOptions().max_pixels)
    spec.set_max_pixels(options.max_pixels);
  return spec;
}

absl::StatusOr<ImageOptions> FromProto(const proto::Image& spec) {
  ImageOptions options;
  for (const OperationSpec& operation : spec.operations()) {
    ISOFEED_ASSIGN_OR_RETURN(options.operations.emplace_back(),
                             ReadOperation(operation));
  }
  options.grayscale = spec.grayscale();
  options.apply_exif_orientation = spec.apply_exif_orientation();
  if (spec.has_expected_size()) {
    ISOFEED_ASSIGN_OR_RETURN(
        options.expected_size,
        ReadSize<ImageSize>("expected_size", spec.expected_size()));
  }
  if (spec.has_max_pixels()) options.max_pixels = spec.max_pixels();
  ISOFEED_RETURN_IF_ERROR(CheckBetween<int64_t>(
      "", "max_pixels", options.max_pixels, 1, kLargestImage));
  return options;
}

}  // namespace isofeed::internal::image
