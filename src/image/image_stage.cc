#include "src/image/image_stage.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <optional>
#include <utility>
#include <variant>

#include "isofeed/proto/image.pb.h"
#include "src/base/features.h"
#include "src/base/status.h"
#include "src/image/decode.h"
#include "src/image/device_jobs.h"
#include "src/image/jpeg_version.h"
#include "src/image/options.h"
#include "src/image/plan.h"
#include "src/image/png_decoder.h"
#include "src/image/render.h"
#include "src/load/loaders.h"
#include "src/load/transform.h"

namespace isofeed::internal {

namespace image {
namespace {

// One thread's memory, reused from image to image.
struct Workspace {
  Plan plan;
  DecodeMemory decoded;
  Renderer renderer;
};

// What the stage knows of its input when the pipeline is built.
struct InputLayout {
  bool encoded;
  int channels;
  std::optional<ImageSize> size;

  // True for the output of an earlier stage whose sizes vary. A second input
  // then gives each row's shape.
  bool has_shapes() const { return !encoded && !size; }
};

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

bool IsRandom(const ImageOperation& operation) {
  return std::holds_alternative<RandomCrop>(operation) ||
         std::holds_alternative<RandomResizedCrop>(operation) ||
         std::holds_alternative<RandomFlip>(operation);
}

class ImageTransform final : public Transform, public DeviceStage {
 public:
  ImageTransform(ImageOptions options, const InputLayout& layout,
                 bool fixed_size, uint64_t stage_id)
      : options_(std::move(options)),
        layout_(layout),
        fixed_size_(fixed_size),
        stage_id_(stage_id),
        random_(std::any_of(options_.operations.begin(),
                            options_.operations.end(), IsRandom)) {}

  void Apply(LoadContext& context, absl::Span<const RowRef> rows, Columns in,
             RowSink& out) const override {
    static thread_local Workspace of_this_thread;
    Workspace& workspace = of_this_thread;
    if (random_) context.NoteRandom();
    const uint64_t key = context.RandomKey(stage_id_);
    for (size_t row = 0; row < rows.size(); ++row) {
      if (out.failed(row)) continue;
      Rng rng(key, random_ ? context.Identity(rows[row]) : 0);
      const absl::Status status = Guarded([&] {
        Offload* const offload = context.setting().offload;
        if (offload != nullptr && LeaveToDevice(in[0][row], rows[row].id, rng,
                                                workspace.plan, *offload)) {
          out.Allocate(row, 0, UnitBytes(out.schema()[0]));
          return absl::OkStatus();
        }
        return LoadRow(in, rng, workspace, row, out);
      });
      if (!status.ok())
        out.Fail(row, At(status, "feature \"", out.schema()[0].name, "\""));
    }
    workspace.decoded.pixels.ReleaseIfLarge();
    workspace.decoded.scan.ReleaseIfLarge();
    workspace.renderer.ReleaseIfLarge();
  }

  const DeviceStage* device_stage() const override {
    return layout_.encoded && fixed_size_ ? this : nullptr;
  }
  DeviceProgram program() const override { return DeviceProgram::kImage; }
  void RunOnHost(const DeviceLaunch& launch) const override {
    RunDeviceJobsOnHost(launch);
  }

 private:
  // Returns false if the CPU must load the row, or say what is wrong with it.
  // It then needs the same draws, so `rng` is a copy.
  bool LeaveToDevice(const Cell& file, uint32_t row_id, Rng rng, Plan& plan,
                     Offload& offload) const {
    if (!offload.Wants(*this, row_id)) return false;
    const std::optional<SequentialJpeg> jpeg = ReadSequentialJpeg(
        {reinterpret_cast<const uint8_t*>(file.data), file.size},
        options_.apply_exif_orientation);
    if (!jpeg || !CheckSize(jpeg->header.size, options_).ok() ||
        !PlanFile(jpeg->header, rng, plan).ok())
      return false;
    const std::byte* const job =
        WriteDeviceJob(*jpeg, plan, options_.grayscale, offload);
    if (job != nullptr) offload.Add(*this, row_id, job);
    return job != nullptr;
  }

  absl::Status PlanFile(const Header& header, Rng& rng, Plan& plan) const {
    const ImageSize size = UprightSize(header.size, header.orientation);
    if (layout_.size && size != *layout_.size) {
      return Damaged("the image is ", Describe(size), ", but expected_size is ",
                     Describe(*layout_.size),
                     "; resize or crop in place of stating a size");
    }
    return MakePlan(header.size, header.orientation, options_, rng, plan);
  }

  absl::Status LoadRow(Columns in, Rng& rng, Workspace& workspace, size_t row,
                       RowSink& out) const {
    ISOFEED_ASSIGN_OR_RETURN(const Pixels source,
                             PlanAndRead(in, row, rng, workspace));
    const ImageSize size = workspace.plan.output;
    std::byte* const pixels =
        out.Allocate(row, 0, Area(size) * layout_.channels);
    workspace.renderer.Run(workspace.plan, source,
                           reinterpret_cast<uint8_t*>(pixels));
    if (out.schema().size() > 1) {
      const int64_t shape[] = {size.height, size.width, layout_.channels};
      std::memcpy(out.Allocate(row, 1, sizeof(shape)), shape, sizeof(shape));
    }
    return absl::OkStatus();
  }

  // A map in between may have changed the pixels or the shape alone.
  absl::StatusOr<ImageSize> SizeFromShape(const Cell& cell,
                                          size_t bytes) const {
    int64_t shape[3];
    std::memcpy(shape, cell.data, sizeof(shape));
    const auto [height, width, channels] = shape;
    if (std::min(height, width) < 1 || std::max(height, width) > kMaxSide ||
        channels != layout_.channels ||
        static_cast<size_t>(height * width * channels) != bytes) {
      return Damaged("its shape feature holds [", height, ", ", width, ", ",
                     channels, "], but it has ", bytes / layout_.channels,
                     " pixels of ", layout_.channels,
                     " channels; give it the image's height, width and "
                     "channels, with sides from 1 to ",
                     kMaxSide);
    }
    return ImageSize{static_cast<int>(height), static_cast<int>(width)};
  }

  // Makes the row's plan, and returns the pixels that it starts from.
  absl::StatusOr<Pixels> PlanAndRead(Columns in, size_t row, Rng& rng,
                                     Workspace& workspace) const {
    Plan& plan = workspace.plan;
    const Encoded bytes(reinterpret_cast<const uint8_t*>(in[0][row].data),
                        in[0][row].size);
    if (!layout_.encoded) {
      ISOFEED_ASSIGN_OR_RETURN(const ImageSize size,
                               layout_.size
                                   ? *layout_.size
                                   : SizeFromShape(in[1][row], bytes.size()));
      ISOFEED_RETURN_IF_ERROR(
          MakePlan(size, /*orientation=*/1, options_, rng, plan));
      return Pixels::Packed(bytes.data(), size, layout_.channels)
          .Crop(plan.source);
    }
    const auto choose = [&](const Header& header) -> absl::StatusOr<Box> {
      ISOFEED_RETURN_IF_ERROR(PlanFile(header, rng, plan));
      return plan.source;
    };
    return Decode(bytes, options_, choose, workspace.decoded);
  }

  ImageOptions options_;
  InputLayout layout_;
  bool fixed_size_;
  uint64_t stage_id_;
  bool random_;
};

absl::StatusOr<InputLayout> LayoutOf(const Schema& schema,
                                     const Feature& feature,
                                     const proto::Image& spec,
                                     const ImageOptions& options) {
  const std::vector<int64_t>& shape = feature.shape;
  if (feature.dtype == DType::kUint8 && shape.size() == 1 &&
      feature.is_variable()) {
    return InputLayout{true, options.grayscale ? 1 : 3, options.expected_size};
  }
  const auto within = [&](size_t axis, int64_t limit) {
    return shape[axis] >= 1 && shape[axis] <= limit;
  };
  const bool varies = feature.is_variable() && shape.size() == 2 &&
                      within(1, kMaxChannels) && FindShapes(schema, feature);
  const bool fixed =
      (shape.size() == 2 || (shape.size() == 3 && within(2, kMaxChannels))) &&
      within(0, kMaxSide) && within(1, kMaxSide);
  if (feature.dtype != DType::kUint8 || !(varies || fixed)) {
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

// The size of every output, if they have one. No size depends on a draw, so a
// trial plan from the first known size also finds what would fail every row.
absl::StatusOr<std::optional<ImageSize>> OutputSize(
    std::optional<ImageSize> size, ImageOptions options) {
  auto next = options.operations.begin();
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

absl::StatusOr<Schema> OutputFeatures(const Schema& schema,
                                      const Feature& input,
                                      const InputLayout& layout,
                                      const ImageOptions& options) {
  ISOFEED_ASSIGN_OR_RETURN(const auto size, OutputSize(layout.size, options));
  if (size) {
    Feature output = {input.name, DType::kUint8, {size->height, size->width}};
    if (input.is_variable() || input.shape.size() == 3)
      output.shape.push_back(layout.channels);
    return Schema{output};
  }
  const Feature shapes = ShapeFeature(input);
  if (!layout.has_shapes() && FindFeature(schema, shapes.name).ok()) {
    return Invalid("images of varying size need the feature name \"",
                   shapes.name,
                   "\", which is taken; rename that feature, or resize or crop "
                   "the images");
  }
  return Schema{{input.name, DType::kUint8, {kVariable, layout.channels}},
                shapes};
}

LoaderPtr WithoutFeature(LoaderPtr loader, size_t feature) {
  std::vector<size_t> kept;
  for (size_t i = 0; i < loader->schema().size(); ++i) {
    if (i != feature) kept.push_back(i);
  }
  Schema schema = Subschema(loader->schema(), kept);
  return MakeSelectLoader(std::move(loader), std::move(kept),
                          std::move(schema));
}

}  // namespace
}  // namespace image

absl::StatusOr<LoaderPtr> MakeImageLoader(LoaderPtr input,
                                          const proto::Image& spec,
                                          uint64_t stage_id) {
  const Schema& schema = input->schema();
  ISOFEED_ASSIGN_OR_RETURN(ImageOptions options, image::FromProto(spec));
  ISOFEED_ASSIGN_OR_RETURN(const size_t index,
                           image::FindImages(schema, spec.feature()));
  ISOFEED_ASSIGN_OR_RETURN(
      const auto layout, image::LayoutOf(schema, schema[index], spec, options));
  ISOFEED_ASSIGN_OR_RETURN(
      Schema outputs,
      image::OutputFeatures(schema, schema[index], layout, options));
  std::vector<size_t> inputs = {index};
  if (layout.has_shapes())
    inputs.push_back(*image::FindShapes(schema, schema[index]));
  const bool fixed_size = !outputs[0].is_variable();
  // Once the size is fixed, the old shapes would be wrong.
  const bool drops_shapes = inputs.size() > outputs.size();
  ISOFEED_ASSIGN_OR_RETURN(
      LoaderPtr loader,
      MakeTransformLoader(
          std::move(input), inputs, std::move(outputs),
          std::make_unique<image::ImageTransform>(std::move(options), layout,
                                                  fixed_size, stage_id)));
  return drops_shapes ? image::WithoutFeature(std::move(loader), inputs[1])
                      : loader;
}

std::string ImageDecoderVersions() {
  return absl::StrCat(image::JpegDecoderVersion(), ", ",
                      image::PngDecoderVersion());
}

}  // namespace isofeed::internal
