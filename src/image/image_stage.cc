#include "src/image/image_stage.h"

#include <algorithm>
#include <optional>
#include <set>
#include <type_traits>
#include <utility>
#include <variant>

#include "isofeed/proto/image.pb.h"
#include "src/base/features.h"
#include "src/base/status.h"
#include "src/image/image_transform.h"
#include "src/image/jpeg_version.h"
#include "src/image/options.h"
#include "src/image/png_decoder.h"
#include "src/load/loaders.h"
#include "src/rng/hash.h"

namespace isofeed::internal {

namespace image {
namespace {

// The feature that goes with images of varying size.
Feature ShapeFeature(const Feature& images) {
  return {images.name + "_shape", DType::kInt64, {3}};
}

std::optional<size_t> FindShapes(const Schema& schema, const Feature& images) {
  const auto found =
      std::find(schema.begin(), schema.end(), ShapeFeature(images));
  if (found == schema.end()) return std::nullopt;
  return found - schema.begin();
}

// An empty name stands for the only feature, apart from its shapes.
absl::StatusOr<size_t> FindImages(const Schema& schema,
                                  const std::string& name) {
  if (name.empty() && schema.size() == 2 && FindShapes(schema, schema[0]))
    return 0;
  return FindFeature(schema, name);
}

absl::StatusOr<InputLayout> LayoutOf(const Schema& schema,
                                     const Feature& feature,
                                     const proto::Image& spec,
                                     const ImageOptions& options,
                                     bool is_mask) {
  const std::vector<int64_t>& shape = feature.shape;
  if (feature.dtype == DType::kUint8 && shape.size() == 1 &&
      feature.is_variable()) {
    return InputLayout{true, options.grayscale || is_mask ? 1 : 3,
                       options.expected_size};
  }
  const auto within = [&](size_t axis, int64_t limit) {
    return shape[axis] >= 1 && shape[axis] <= limit;
  };
  const bool varies = feature.is_variable() && shape.size() == 2 &&
                      within(1, kMaxChannels) && FindShapes(schema, feature);
  const bool fixed =
      (shape.size() == 2 || (shape.size() == 3 && within(2, kMaxChannels))) &&
      within(0, kMaxSide) && within(1, kMaxSide);
  if ((feature.dtype != DType::kUint8 && !is_mask) || !(varies || fixed)) {
    return Invalid("feature \"", ToString({feature}),
                   "\" is not an image; give encoded bytes, uint8[-1], or "
                   "pixels: uint8[height,width], uint8[height,width,channels], "
                   "or uint8[-1,channels] beside \"",
                   ToString({ShapeFeature(feature)}), "\", with sides up to ",
                   kMaxSide, " and up to ", kMaxChannels, " channels");
  }
  if (spec.grayscale() || spec.apply_exif_orientation() ||
      spec.has_expected_size() || spec.has_max_pixels()) {
    return Invalid("feature \"", ToString({feature}),
                   "\" is already decoded; leave out grayscale, "
                   "apply_exif_orientation, expected_size and max_pixels");
  }
  if (varies) return InputLayout{false, static_cast<int>(shape[1]), {}};
  return InputLayout{
      false, shape.size() == 3 ? static_cast<int>(shape[2]) : 1,
      ImageSize{static_cast<int>(shape[0]), static_cast<int>(shape[1])}};
}

// The size that an operation gives to every image, if there is one.
std::optional<ImageSize> SizeGivenBy(const ImageOperation& operation) {
  return std::visit(
      [](const auto& kind) -> std::optional<ImageSize> {
        if constexpr (requires { kind.height; }) {
          return ImageSize{kind.height, kind.width};
        } else {
          return std::nullopt;
        }
      },
      operation);
}

// The size of every output, if they have one. Only RandomResize draws a size,
// so after the last of those, a trial plan from the first known size also finds
// what would fail every row.
absl::StatusOr<std::optional<ImageSize>> OutputSize(
    std::optional<ImageSize> size, ImageOptions options) {
  auto next = options.operations.begin();
  for (auto each = next; each != options.operations.end(); ++each) {
    if (!std::holds_alternative<RandomResize>(*each)) continue;
    next = each + 1;
    size.reset();
  }
  while (!size && next != options.operations.end()) size = SizeGivenBy(*next++);
  if (!size) return size;
  options.operations.erase(options.operations.begin(), next);
  Rng rng(0);
  Plan plan;
  const absl::Status status =
      MakePlan(*size, /*orientation=*/1, options, rng, plan);
  if (!status.ok()) return Invalid(status.message());
  return plan.output;
}

// ImageOperation lists those that change pixels last, from Adjust on.
bool ChangesPixels(const ImageOperation& operation) {
  return operation.index() >= ImageOperation(Adjust()).index();
}

bool MayShearOrTurn(const ImageOperation& operation) {
  const auto* adjust = std::get_if<Adjust>(&operation);
  return std::holds_alternative<RandAugment>(operation) ||
         std::holds_alternative<TrivialAugment>(operation) ||
         (adjust != nullptr && adjust->adjustment >= Adjustment::kShearX);
}

// Works out a stage's inputs and outputs, and checks that its options fit them.
class StageBuilder {
 public:
  StageBuilder(const Schema& schema, size_t feature, ImageOptions options)
      : schema_(schema),
        image_(schema[feature]),
        options_(std::move(options)),
        inputs_{feature} {}

  absl::Status Build(const proto::Image& spec, uint64_t stage_id) {
    is_mask_ = std::ranges::count(options_.masks, image_.name,
                                  &ImageMask::feature) > 0;
    ISOFEED_ASSIGN_OR_RETURN(
        stage_.layout, LayoutOf(schema_, image_, spec, options_, is_mask_));
    if (stage_.layout.has_shapes())
      inputs_.push_back(*FindShapes(schema_, image_));
    if (options_.views.empty()) {
      ISOFEED_RETURN_IF_ERROR(
          AddView({image_.name, options_.operations}, stage_id));
      return AddFollowers();
    }
    if (!options_.operations.empty() || has_followers())
      return Invalid(
          "it has views, and also operations, masks, boxes, key points, a "
          "crop_feature or a flip_feature; give each view all its operations, "
          "and leave the others out");
    for (const ImageView& view : options_.views) {
      ISOFEED_RETURN_IF_ERROR(
          At(AddView(view, DeriveKey(stage_id, HashName(view.name), 0)),
             "view \"", view.name, "\""));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<LoaderPtr> MakeLoader(LoaderPtr input) && {
    // An input that no output replaces has been used up, or would now be wrong.
    std::set<std::string> dropped;
    for (const size_t feature : inputs_) dropped.insert(schema_[feature].name);
    for (const Feature& output : outputs_) dropped.erase(output.name);
    ISOFEED_ASSIGN_OR_RETURN(
        LoaderPtr loader,
        MakeTransformLoader(std::move(input), inputs_, outputs_,
                            MakeImageTransform(std::move(stage_))));
    if (dropped.empty()) return loader;
    std::vector<size_t> kept;
    for (size_t i = 0; i < loader->schema().size(); ++i) {
      if (!dropped.contains(loader->schema()[i].name)) kept.push_back(i);
    }
    Schema schema = Subschema(loader->schema(), kept);
    return MakeSelectLoader(std::move(loader), std::move(kept),
                            std::move(schema));
  }

 private:
  bool has_followers() const {
    return !options_.masks.empty() || !options_.boxes.empty() ||
           !options_.key_points.empty() || !options_.crop_feature.empty() ||
           !options_.flip_feature.empty();
  }

  absl::StatusOr<size_t> AddOutput(Feature output) {
    const auto is_input = [&](size_t i) {
      return schema_[i].name == output.name;
    };
    if (std::ranges::count(outputs_, output.name, &Feature::name) > 0)
      return Invalid("the feature \"", output.name,
                     "\" is named twice; name it once");
    if (std::ranges::count(schema_, output.name, &Feature::name) > 0 &&
        std::ranges::none_of(inputs_, is_input))
      return Invalid("it needs the feature name \"", output.name,
                     "\", which is taken; rename that feature",
                     output.name.ends_with("_shape")
                         ? ", or resize or crop the images"
                         : "");
    outputs_.push_back(std::move(output));
    return outputs_.size() - 1;
  }

  absl::Status CheckOperation(const ImageOperation& operation) const {
    const int channels = stage_.layout.channels;
    if (!ChangesPixels(operation)) return absl::OkStatus();
    if (is_mask_)
      return Invalid("\"", image_.name,
                     "\" is a mask, whose values never change; keep only "
                     "crops, resizes and flips");
    if (channels != 1 && channels != 3)
      return Invalid("\"", image_.name, "\" has ", channels,
                     " channels, but an operation that changes pixels needs 1 "
                     "or 3; keep only crops, resizes and flips");
    if (has_followers() && MayShearOrTurn(operation))
      return Invalid(
          "masks, boxes, key points and crop_feature cannot follow a shear, a "
          "shift or a turn, which rand_augment and trivial_augment also make; "
          "use color_jitter in their place");
    const auto* erasing = std::get_if<RandomErasing>(&operation);
    if (erasing != nullptr && erasing->value.size() > 1 &&
        std::ssize(erasing->value) != channels)
      return Invalid("random_erasing has ", erasing->value.size(),
                     " values for ", channels,
                     " channels; give one, or one for each");
    return absl::OkStatus();
  }

  absl::Status AddView(const ImageView& own, uint64_t stage_id) {
    const int channels = stage_.layout.channels;
    ImageStagePlan::View view = {
        {own.operations, channels == 1, options_.apply_exif_orientation,
         options_.expected_size, options_.max_pixels},
        stage_id};
    for (const ImageOperation& operation : own.operations)
      ISOFEED_RETURN_IF_ERROR(CheckOperation(operation));
    ISOFEED_ASSIGN_OR_RETURN(size_,
                             OutputSize(stage_.layout.size, view.options));
    Feature pixels = {own.name, DType::kUint8, {kVariable, channels}};
    if (size_) pixels.shape = {size_->height, size_->width};
    if (size_ && (image_.is_variable() || image_.shape.size() == 3))
      pixels.shape.push_back(channels);
    if (!is_mask_) {
      ISOFEED_ASSIGN_OR_RETURN(view.pixels_output, AddOutput(pixels));
    }
    if (!size_) {
      ISOFEED_ASSIGN_OR_RETURN(view.shape_output,
                               AddOutput(ShapeFeature(pixels)));
    }
    stage_.views.push_back(std::move(view));
    return absl::OkStatus();
  }

  absl::Status AddFollower(absl::StatusOr<FollowerPtr> follower,
                           std::optional<size_t> input) {
    ISOFEED_RETURN_IF_ERROR(follower.status());
    ISOFEED_ASSIGN_OR_RETURN(const size_t output,
                             AddOutput((*follower)->output()));
    stage_.followers.push_back({*std::move(follower), input, output});
    return absl::OkStatus();
  }

  // Calls make(feature, entry) for each entry of one of the options' lists.
  absl::Status AddEachFollower(const auto& entries, const auto& make) {
    for (const auto& entry : entries) {
      ISOFEED_ASSIGN_OR_RETURN(const size_t feature,
                               FindFeature(schema_, entry.feature));
      const size_t input =
          std::ranges::find(inputs_, feature) - inputs_.begin();
      if (input == inputs_.size()) inputs_.push_back(feature);
      ISOFEED_RETURN_IF_ERROR(
          AddFollower(make(schema_[feature], entry), input));
    }
    return absl::OkStatus();
  }

  absl::Status AddFollowers() {
    ISOFEED_RETURN_IF_ERROR(AddEachFollower(
        options_.masks, [&](const Feature& input, const ImageMask& mask) {
          return MakeMaskFollower(input, mask, size_);
        }));
    ISOFEED_RETURN_IF_ERROR(AddEachFollower(options_.boxes, MakeBoxFollower));
    ISOFEED_RETURN_IF_ERROR(
        AddEachFollower(options_.key_points, MakeKeyPointFollower));
    if (!options_.crop_feature.empty())
      ISOFEED_RETURN_IF_ERROR(
          AddFollower(MakeCropFollower(options_.crop_feature), {}));
    if (!options_.flip_feature.empty())
      ISOFEED_RETURN_IF_ERROR(
          AddFollower(MakeFlipFollower(options_.flip_feature), {}));
    return absl::OkStatus();
  }

  const Schema& schema_;
  const Feature& image_;
  const ImageOptions options_;
  bool is_mask_ = false;
  // Of the latest view's outputs, if it is fixed.
  std::optional<ImageSize> size_;
  std::vector<size_t> inputs_;
  Schema outputs_;
  ImageStagePlan stage_ = {};
};

}  // namespace
}  // namespace image

absl::StatusOr<LoaderPtr> MakeImageLoader(LoaderPtr input,
                                          const proto::Image& spec,
                                          uint64_t stage_id) {
  const Schema schema = input->schema();
  ISOFEED_ASSIGN_OR_RETURN(ImageOptions options, image::FromProto(spec));
  ISOFEED_ASSIGN_OR_RETURN(const size_t feature,
                           image::FindImages(schema, spec.feature()));
  image::StageBuilder builder(schema, feature, std::move(options));
  ISOFEED_RETURN_IF_ERROR(builder.Build(spec, stage_id));
  return std::move(builder).MakeLoader(std::move(input));
}

std::string ImageDecoderVersions() {
  return absl::StrCat(image::JpegDecoderVersion(), ", ",
                      image::PngDecoderVersion());
}

}  // namespace isofeed::internal
