#include "src/image/image_transform.h"

#include <algorithm>
#include <cstring>
#include <type_traits>
#include <utility>
#include <variant>

#include "src/base/features.h"
#include "src/base/status.h"
#include "src/image/decode.h"
#include "src/image/device_jobs.h"
#include "src/image/png_decoder.h"
#include "src/image/render.h"

namespace isofeed::internal::image {

namespace {

// One thread's memory, reused from image to image.
struct Workspace {
  // One for each view.
  std::vector<Plan> plans;
  std::vector<const std::byte*> jobs;
  DecodeMemory decoded;
  Renderer renderer;
};

bool IsRandom(const ImageOperation& operation) {
  return std::visit(
      []<typename Kind>(const Kind& kind) {
        if constexpr (std::is_same_v<Kind, Adjust>) return kind.probability < 1;
        return !(std::is_same_v<Kind, Resize> ||
                 std::is_same_v<Kind, ResizeShorterSide> ||
                 std::is_same_v<Kind, CenterCrop> ||
                 std::is_same_v<Kind, PadTo>);
      },
      operation);
}

Encoded BytesOf(const Cell& cell) {
  return {reinterpret_cast<const uint8_t*>(cell.data), cell.size};
}

// The smallest box that holds what every plan reads.
Box SourceOfAll(const std::vector<Plan>& plans) {
  Box all = plans[0].source;
  for (const Plan& plan : plans) {
    const int top = std::min(all.top, plan.source.top);
    const int left = std::min(all.left, plan.source.left);
    all = {top,
           left,
           {std::max(all.bottom(), plan.source.bottom()) - top,
            std::max(all.right(), plan.source.right()) - left}};
  }
  return all;
}

// Each view is a device stage of its own, because it is a feature of its own.
class ViewOnDevice final : public DeviceStage {
 public:
  DeviceProgram program() const override { return DeviceProgram::kImage; }
  void RunOnHost(const DeviceLaunch& launch) const override {
    RunDeviceJobsOnHost(launch);
  }
};

class ImageTransform final : public Transform {
 public:
  explicit ImageTransform(ImageStagePlan stage)
      : layout_(stage.layout),
        views_(std::move(stage.views)),
        followers_(std::move(stage.followers)),
        on_device_(views_.size()) {
    for (const ImageStagePlan::View& view : views_) {
      random_ |= std::ranges::any_of(view.options.operations, IsRandom);
      suits_device_ &=
          layout_.encoded && view.pixels_output && !view.shape_output;
    }
  }

  void Apply(LoadContext& context, absl::Span<const RowRef> rows, Columns in,
             RowSink& out) const override {
    static thread_local Workspace of_this_thread;
    Workspace& workspace = of_this_thread;
    workspace.plans.resize(views_.size());
    if (random_) context.NoteRandom();
    for (size_t row = 0; row < rows.size(); ++row) {
      if (out.failed(row)) continue;
      const RowWork work = {context, rows[row], row, in, out, workspace};
      // The feature that an error is about.
      size_t output = 0;
      const absl::Status status = Guarded([&] {
        if (!LeaveToDevice(work)) ISOFEED_RETURN_IF_ERROR(MakeImages(work));
        for (const auto& [follower, input, own_output] : followers_) {
          output = own_output;
          ISOFEED_RETURN_IF_ERROR(follower->Follow(
              workspace.plans[0], input ? in[*input][row] : Cell{},
              {out, row, output}));
        }
        return absl::OkStatus();
      });
      if (!status.ok())
        out.Fail(row,
                 At(status, "feature \"", out.schema()[output].name, "\""));
    }
    workspace.decoded.pixels.ReleaseIfLarge();
    workspace.decoded.scan.ReleaseIfLarge();
    workspace.renderer.ReleaseIfLarge();
  }

  std::optional<size_t> LengthSource(size_t output) const override {
    for (const ImageStagePlan::Following& following : followers_) {
      if (following.output == output && following.follower->keeps_length())
        return following.input;
    }
    return std::nullopt;
  }

  const DeviceStage* DeviceStageOf(size_t output) const override {
    for (size_t i = 0; suits_device_ && i < views_.size(); ++i) {
      if (views_[i].pixels_output == output) return &on_device_[i];
    }
    return nullptr;
  }

 private:
  struct RowWork {
    LoadContext& context;
    const RowRef& ref;
    size_t row;
    Columns in;
    RowSink& out;
    Workspace& workspace;
  };

  // The options for decoding are the same in every view.
  const ImageOptions& decoding() const { return views_[0].options; }

  // Returns false if the CPU must load the row, or say what is wrong with it.
  // The device takes all of a row's views or none.
  bool LeaveToDevice(const RowWork& work) const {
    Offload* const offload = work.context.setting().offload;
    const auto is_wanted = [&](const ViewOnDevice& view) {
      return offload->Wants(view, work.ref.id);
    };
    if (offload == nullptr || !std::ranges::all_of(on_device_, is_wanted))
      return false;
    const std::optional<SequentialJpeg> jpeg = ReadSequentialJpeg(
        BytesOf(work.in[0][work.row]), decoding().apply_exif_orientation);
    if (!jpeg || !CheckSize(jpeg->header.size, decoding()).ok() ||
        !MakePlans(jpeg->header, work).ok())
      return false;
    std::vector<const std::byte*>& jobs = work.workspace.jobs;
    jobs.clear();
    for (const Plan& plan : work.workspace.plans) {
      jobs.push_back(
          WriteDeviceJob(*jpeg, plan, decoding().grayscale, *offload));
      if (jobs.back() == nullptr) return false;
    }
    for (size_t i = 0; i < views_.size(); ++i) {
      offload->Add(on_device_[i], work.ref.id, jobs[i]);
      const size_t output = *views_[i].pixels_output;
      work.out.Allocate(work.row, output, UnitBytes(work.out.schema()[output]));
    }
    return true;
  }

  absl::Status MakePlans(const Header& header, const RowWork& work) const {
    const ImageSize size = UprightSize(header.size, header.orientation);
    if (layout_.size && size != *layout_.size) {
      return Damaged("the image is ", Describe(size), ", but expected_size is ",
                     Describe(*layout_.size),
                     "; resize or crop in place of stating a size");
    }
    const uint64_t identity = random_ ? work.context.Identity(work.ref) : 0;
    for (size_t i = 0; i < views_.size(); ++i) {
      Rng rng(work.context.RandomKey(views_[i].stage_id), identity);
      ISOFEED_RETURN_IF_ERROR(MakePlan(header.size, header.orientation,
                                       views_[i].options, rng,
                                       work.workspace.plans[i]));
    }
    return absl::OkStatus();
  }

  absl::Status MakeImages(const RowWork& work) const {
    ISOFEED_ASSIGN_OR_RETURN(const Pixels source, PlanAndRead(work));
    const Box all = SourceOfAll(work.workspace.plans);
    for (size_t i = 0; i < views_.size(); ++i) {
      const Plan& plan = work.workspace.plans[i];
      if (const std::optional<size_t> output = views_[i].pixels_output) {
        std::byte* const pixels = work.out.Allocate(
            work.row, *output, Area(plan.output) * layout_.channels);
        work.workspace.renderer.Run(
            plan,
            source.Crop({plan.source.top - all.top, plan.source.left - all.left,
                         plan.source.size}),
            reinterpret_cast<uint8_t*>(pixels));
      }
      if (const std::optional<size_t> output = views_[i].shape_output) {
        const int64_t shape[] = {plan.output.height, plan.output.width,
                                 layout_.channels};
        std::memcpy(work.out.Allocate(work.row, *output, sizeof(shape)), shape,
                    sizeof(shape));
      }
    }
    return absl::OkStatus();
  }

  // A map in between may have changed the pixels or the shape alone.
  absl::StatusOr<ImageSize> SizeFromShape(const Cell& cell,
                                          size_t bytes) const {
    int64_t shape[3];
    std::memcpy(shape, cell.data, sizeof(shape));
    const auto [height, width, channels] = shape;
    // A mask's follower checks its own bytes.
    if (std::min(height, width) < 1 || std::max(height, width) > kMaxSide ||
        channels != layout_.channels ||
        (views_[0].pixels_output &&
         static_cast<size_t>(height * width * channels) != bytes)) {
      return Damaged("its shape feature holds [", height, ", ", width, ", ",
                     channels, "], but it has ", bytes / layout_.channels,
                     " pixels of ", layout_.channels,
                     " channels; give it the image's height, width and "
                     "channels, with sides from 1 to ",
                     kMaxSide);
    }
    return ImageSize{static_cast<int>(height), static_cast<int>(width)};
  }

  // Makes the row's plans, and returns the pixels of their SourceOfAll.
  absl::StatusOr<Pixels> PlanAndRead(const RowWork& work) const {
    const Encoded bytes = BytesOf(work.in[0][work.row]);
    const std::vector<Plan>& plans = work.workspace.plans;
    if (!layout_.encoded) {
      ISOFEED_ASSIGN_OR_RETURN(
          const ImageSize size,
          layout_.size ? *layout_.size
                       : SizeFromShape(work.in[1][work.row], bytes.size()));
      ISOFEED_RETURN_IF_ERROR(MakePlans({size}, work));
      if (!views_[0].pixels_output) return Pixels{};
      return Pixels::Packed(bytes.data(), size, layout_.channels)
          .Crop(SourceOfAll(plans));
    }
    if (!views_[0].pixels_output) {
      ISOFEED_ASSIGN_OR_RETURN(const ImageSize size, SizeOfPng(bytes));
      ISOFEED_RETURN_IF_ERROR(CheckSize(size, decoding()));
      ISOFEED_RETURN_IF_ERROR(MakePlans({size}, work));
      return Pixels{};
    }
    const auto choose = [&](const Header& header) -> absl::StatusOr<Box> {
      ISOFEED_RETURN_IF_ERROR(MakePlans(header, work));
      return SourceOfAll(plans);
    };
    return Decode(bytes, decoding(), choose, work.workspace.decoded);
  }

  InputLayout layout_;
  std::vector<ImageStagePlan::View> views_;
  std::vector<ImageStagePlan::Following> followers_;
  std::vector<ViewOnDevice> on_device_;
  bool random_ = false;
  bool suits_device_ = true;
};

}  // namespace

std::unique_ptr<Transform> MakeImageTransform(ImageStagePlan stage) {
  return std::make_unique<ImageTransform>(std::move(stage));
}

}  // namespace isofeed::internal::image
