#include "src/image/plan.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <variant>

#include "src/base/status.h"
#include "src/image/effect_draws.h"
#include "src/image/resize.h"
#include "src/rng/portable_math.h"

namespace isofeed::internal::image {

namespace {

int64_t RoundSide(double length) {
  return static_cast<int64_t>(std::floor(length + 0.5));
}

// As torchvision: a crop rounds half to even, and padding favours the far side.
int CenteredStart(int side, int crop) {
  const int spare = side - crop;
  return spare / 2 + (spare > 0 && spare % 4 == 3 ? 1 : 0);
}

// Turns operations into steps, and makes their draws.
class StepWriter {
 public:
  StepWriter(int64_t max_pixels, bool gray, Rng& rng, Plan& plan)
      : max_pixels_(max_pixels),
        gray_(gray),
        rng_(rng),
        steps_(plan.steps),
        size_(plan.output) {}

  void Orient(int orientation) {
    if (orientation >= 5)
      Add(Step::kTranspose, {.size = UprightSize(size_, orientation)});
    if (orientation % 4 >= 2) Add(Step::kMirror, {.size = size_});
    if (orientation % 4 == 3 || orientation % 4 == 0)
      Add(Step::kUpsideDown, {.size = size_});
  }

  absl::Status operator()(const Resize& resize) {
    return ResizeTo({resize.height, resize.width}, resize.interpolation);
  }

  absl::Status operator()(const ResizeShorterSide& resize) {
    const int64_t shorter = std::min(size_.height, size_.width);
    int64_t height = int64_t{resize.length} * size_.height / shorter;
    int64_t width = int64_t{resize.length} * size_.width / shorter;
    if (const int64_t longer = std::max(height, width);
        resize.max_longer_side > 0 && longer > resize.max_longer_side) {
      height = std::max<int64_t>(1, height * resize.max_longer_side / longer);
      width = std::max<int64_t>(1, width * resize.max_longer_side / longer);
    }
    if (height * width > max_pixels_) {
      return Damaged("resize_shorter_side would make an image ", height,
                     " high and ", width, " wide from one ", Describe(size_),
                     "; crop it first, or raise max_pixels");
    }
    return ResizeTo({static_cast<int>(height), static_cast<int>(width)},
                    resize.interpolation);
  }

  absl::Status operator()(const RandomResize& resize) {
    const auto extra =
        static_cast<int>(rng_.Below(resize.max_length - resize.min_length));
    return (*this)(ResizeShorterSide{resize.min_length + extra,
                                     resize.max_longer_side,
                                     resize.interpolation});
  }

  absl::Status operator()(const PadTo& pad) {
    const ImageSize size = {pad.height, pad.width};
    if (size_.height > size.height || size_.width > size.width) {
      return Damaged("pad_to is ", Describe(size), ", but the image is ",
                     Describe(size_),
                     "; resize it first, as with max_longer_side");
    }
    Add(Step::kWindow, {.size = size});
    return absl::OkStatus();
  }

  absl::Status operator()(const CenterCrop& crop) {
    Add(Step::kWindow, {CenteredStart(size_.height, crop.height),
                        CenteredStart(size_.width, crop.width),
                        {crop.height, crop.width}});
    return absl::OkStatus();
  }

  absl::Status operator()(const RandomCrop& crop) {
    const auto padding_of = [&](int side, int wanted) {
      const int lack = std::max(0, wanted - side - 2 * crop.padding);
      return crop.padding + (crop.pad_if_needed ? lack : 0);
    };
    const int above = padding_of(size_.height, crop.height);
    const int beside = padding_of(size_.width, crop.width);
    const ImageSize padded = {size_.height + 2 * above,
                              size_.width + 2 * beside};
    if (crop.height > padded.height || crop.width > padded.width) {
      return Damaged("random_crop is ", Describe({crop.height, crop.width}),
                     ", but the image with its padding is ", Describe(padded),
                     "; resize it first, add padding, or set pad_if_needed");
    }
    const Box box = PlaceAtRandom({crop.height, crop.width}, padded);
    Add(Step::kWindow, {box.top - above, box.left - beside, box.size});
    return absl::OkStatus();
  }

  absl::Status operator()(const RandomResizedCrop& crop) {
    Add(Step::kWindow, DrawBox(crop));
    return ResizeTo({crop.height, crop.width}, crop.interpolation);
  }

  absl::Status operator()(const RandomFlip& flip) {
    if (rng_.Bernoulli(flip.probability))
      Add(flip.vertical ? Step::kUpsideDown : Step::kMirror, {.size = size_});
    return absl::OkStatus();
  }

  // All other operations change pixels, and keep the size.
  absl::Status operator()(const auto& operation) {
    std::vector<effects::Effect> drawn;
    EffectDraws(size_, gray_, rng_, drawn).Draw(operation);
    for (const effects::Effect& effect : drawn)
      Add(Step::kEffect, {.size = size_}).effect = effect;
    return absl::OkStatus();
  }

 private:
  Step& Add(Step::Kind kind, const Box& to) {
    steps_.push_back({kind, size_, to});
    size_ = to.size;
    return steps_.back();
  }

  absl::Status ResizeTo(ImageSize size, Interpolation interpolation) {
    // Overshoots are cut off after each axis, so their order shows in the
    // result. Pillow and torchvision resize the width first.
    if (interpolation == Interpolation::kBicubic && size.width != size_.width)
      Add(Step::kResize, {.size = {size_.height, size.width}}).interpolation =
          interpolation;
    if (size != size_)
      Add(Step::kResize, {.size = size}).interpolation = interpolation;
    return absl::OkStatus();
  }

  Box PlaceAtRandom(ImageSize size, ImageSize within) {
    const auto top =
        static_cast<int>(rng_.Below(within.height - size.height + 1));
    const auto left =
        static_cast<int>(rng_.Below(within.width - size.width + 1));
    return {top, left, size};
  }

  Box DrawBox(const RandomResizedCrop& crop) {
    const double log_min = PortableLog(crop.min_aspect);
    const double log_max = PortableLog(crop.max_aspect);
    for (int attempt = 0; attempt < 10; ++attempt) {
      const double area = static_cast<double>(Area(size_)) *
                          rng_.Uniform(crop.min_area, crop.max_area);
      const double aspect = PortableExp(rng_.Uniform(log_min, log_max));
      const int64_t width = RoundSide(std::sqrt(area * aspect));
      const int64_t height = RoundSide(std::sqrt(area / aspect));
      if (width > 0 && width <= size_.width && height > 0 &&
          height <= size_.height) {
        return PlaceAtRandom(
            {static_cast<int>(height), static_cast<int>(width)}, size_);
      }
    }
    // The largest central box whose aspect is allowed.
    ImageSize box = size_;
    const double aspect = static_cast<double>(box.width) / box.height;
    if (aspect < crop.min_aspect) {
      box.height = std::max<int>(1, RoundSide(box.width / crop.min_aspect));
    } else if (aspect > crop.max_aspect) {
      box.width = std::max<int>(1, RoundSide(box.height * crop.max_aspect));
    }
    return {(size_.height - box.height) / 2, (size_.width - box.width) / 2,
            box};
  }

  int64_t max_pixels_;
  bool gray_;
  Rng& rng_;
  std::vector<Step>& steps_;
  ImageSize& size_;
};

// The part of a step's input that its needed output depends on. Never empty.
Box InputOf(const Step& step) {
  const Box& out = step.needed;
  switch (step.kind) {
    case Step::kResize:
    case Step::kResizeAndMirror:
      return ResizeFootprint(step.from, step.to.size, step.interpolation, out);
    case Step::kEffect:
      return {.size = step.from};
    case Step::kMirror:
      return {out.top, step.from.width - out.right(), out.size};
    case Step::kUpsideDown:
      return {step.from.height - out.bottom(), out.left, out.size};
    case Step::kTranspose:
      return {out.left, out.top, {out.size.width, out.size.height}};
    case Step::kWindow:
      break;
  }
  const auto [height, width] = step.from;
  const int top = std::clamp(step.to.top + out.top, 0, height - 1);
  const int left = std::clamp(step.to.left + out.left, 0, width - 1);
  const int bottom = std::clamp(step.to.top + out.bottom(), top + 1, height);
  const int right = std::clamp(step.to.left + out.right(), left + 1, width);
  return {top, left, {bottom - top, right - left}};
}

// Walks back from the output. A window that adds no zeros needs no step,
// because the steps before it make nothing else.
void KeepWhatIsNeeded(Plan& plan) {
  Box needed = {.size = plan.output};
  for (auto step = plan.steps.end(); step != plan.steps.begin();) {
    (--step)->needed = needed;
    needed = InputOf(*step);
    if (step->kind != Step::kWindow) continue;
    // From here on, the window's place is relative to the pixels at hand.
    step->to = {step->to.top + step->needed.top - needed.top,
                step->to.left + step->needed.left - needed.left,
                step->needed.size};
    if (step->to == Box{.size = needed.size}) step = plan.steps.erase(step);
  }
  plan.source = needed;
}

void FuseLastMirror(std::vector<Step>& steps) {
  if (steps.size() < 2 || steps.back().kind != Step::kMirror ||
      steps[steps.size() - 2].kind != Step::kResize)
    return;
  steps.pop_back();
  steps.back().kind = Step::kResizeAndMirror;
}

}  // namespace

absl::Status MakePlan(ImageSize stored, int orientation,
                      const ImageOptions& options, Rng& rng, Plan& plan) {
  plan.steps.clear();
  plan.output = stored;
  // A low limit on files is not meant to forbid enlarging them.
  constexpr int64_t kAlwaysAllowed = int64_t{1} << 26;
  StepWriter writer(std::max(options.max_pixels, kAlwaysAllowed),
                    options.grayscale, rng, plan);
  writer.Orient(orientation);
  plan.upright = plan.output;
  const auto turns = static_cast<ptrdiff_t>(plan.steps.size());
  for (const ImageOperation& operation : options.operations) {
    ISOFEED_RETURN_IF_ERROR(std::visit(writer, operation));
  }
  plan.moves.clear();
  std::copy_if(plan.steps.begin() + turns, plan.steps.end(),
               std::back_inserter(plan.moves),
               [](const Step& step) { return step.kind != Step::kEffect; });
  KeepWhatIsNeeded(plan);
  FuseLastMirror(plan.steps);
  return absl::OkStatus();
}

}  // namespace isofeed::internal::image
