#ifndef ISOFEED_SRC_IMAGE_OPERATION_FIELDS_H_
#define ISOFEED_SRC_IMAGE_OPERATION_FIELDS_H_

// The fields of each image operation, by their names in a spec, and the values
// that they may have.

#include <utility>

#include "isofeed/pipeline/image.h"
#include "src/image/effects/blur.h"
#include "src/image/pixels.h"

namespace isofeed::internal::image {

// Each overload calls visit(name, member, least, most) for every field of an
// operation. A bound may depend on the fields that come before it.

inline constexpr double kMostFactor = 100;

template <typename Sized>
void VisitSize(const auto& visit) {
  visit("height", &Sized::height, 1, kMaxSide);
  visit("width", &Sized::width, 1, kMaxSide);
}

template <typename Operation>
void VisitInterpolation(const auto& visit,
                        Interpolation last = Interpolation::kBicubic) {
  visit("interpolation", &Operation::interpolation, Interpolation::kBilinear,
        last);
}

template <typename Operation>
void VisitProbability(const auto& visit) {
  visit("probability", &Operation::probability, 0.0, 1.0);
}

template <typename Operation>
void VisitRandomBox(const Operation& box, const auto& visit) {
  visit("max_area", &Operation::max_area, 0.0, 1.0);
  visit("min_area", &Operation::min_area, 0.0, box.max_area);
  visit("max_aspect", &Operation::max_aspect, 1e-3, 1e3);
  visit("min_aspect", &Operation::min_aspect, 1e-3, box.max_aspect);
}

void VisitFields(const ImageSize& /*size*/, const auto& visit) {
  VisitSize<ImageSize>(visit);
}

void VisitFields(const Resize& /*resize*/, const auto& visit) {
  VisitSize<Resize>(visit);
  VisitInterpolation<Resize>(visit);
}

void VisitFields(const ResizeShorterSide& /*resize*/, const auto& visit) {
  visit("length", &ResizeShorterSide::length, 1, kMaxSide);
  visit("max_longer_side", &ResizeShorterSide::max_longer_side, 0, kMaxSide);
  VisitInterpolation<ResizeShorterSide>(visit);
}

void VisitFields(const RandomResize& resize, const auto& visit) {
  visit("min_length", &RandomResize::min_length, 1, kMaxSide);
  visit("max_length", &RandomResize::max_length, resize.min_length + 1,
        kMaxSide + 1);
  visit("max_longer_side", &RandomResize::max_longer_side, 0, kMaxSide);
  VisitInterpolation<RandomResize>(visit);
}

void VisitFields(const CenterCrop& /*crop*/, const auto& visit) {
  VisitSize<CenterCrop>(visit);
}

void VisitFields(const PadTo& /*pad*/, const auto& visit) {
  VisitSize<PadTo>(visit);
}

void VisitFields(const RandomCrop& /*crop*/, const auto& visit) {
  VisitSize<RandomCrop>(visit);
  visit("padding", &RandomCrop::padding, 0, kMaxSide);
  visit("pad_if_needed", &RandomCrop::pad_if_needed, false, true);
}

void VisitFields(const RandomResizedCrop& crop, const auto& visit) {
  VisitSize<RandomResizedCrop>(visit);
  VisitRandomBox(crop, visit);
  VisitInterpolation<RandomResizedCrop>(visit);
}

void VisitFields(const RandomFlip& /*flip*/, const auto& visit) {
  VisitProbability<RandomFlip>(visit);
  visit("vertical", &RandomFlip::vertical, false, true);
}

inline std::pair<double, double> AmountsOf(Adjustment adjustment) {
  switch (adjustment) {
    case Adjustment::kHue:
      return {-0.5, 0.5};
    case Adjustment::kPosterize:
      return {0, 8};
    case Adjustment::kSolarize:
      return {0, 256};
    case Adjustment::kAutoContrast:
    case Adjustment::kEqualize:
      return {0, 0};
    case Adjustment::kShearX:
    case Adjustment::kShearY:
      return {-kMostFactor, kMostFactor};
    case Adjustment::kTranslateX:
    case Adjustment::kTranslateY:
      return {-kMaxSide, kMaxSide};
    case Adjustment::kRotate:
      return {-360, 360};
    default:
      return {0, kMostFactor};
  }
}

void VisitFields(const Adjust& adjust, const auto& visit) {
  visit("adjustment", &Adjust::adjustment, Adjustment::kBrightness,
        Adjustment::kRotate);
  const auto [least, most] = AmountsOf(adjust.adjustment);
  visit("amount", &Adjust::amount, least, most);
  VisitProbability<Adjust>(visit);
  VisitInterpolation<Adjust>(visit, Interpolation::kNearest);
}

void VisitFields(const ColorJitter& /*jitter*/, const auto& visit) {
  visit("brightness", &ColorJitter::brightness, 0.0, kMostFactor - 1);
  visit("contrast", &ColorJitter::contrast, 0.0, kMostFactor - 1);
  visit("saturation", &ColorJitter::saturation, 0.0, kMostFactor - 1);
  visit("hue", &ColorJitter::hue, 0.0, 0.5);
  VisitProbability<ColorJitter>(visit);
}

void VisitFields(const RandomGrayscale& /*gray*/, const auto& visit) {
  VisitProbability<RandomGrayscale>(visit);
}

void VisitFields(const GaussianBlur& blur, const auto& visit) {
  visit("kernel_size", &GaussianBlur::kernel_size, 1,
        2 * effects::Blur::kMaxRadius + 1);
  visit("max_sigma", &GaussianBlur::max_sigma, 1e-3, 1e3);
  visit("min_sigma", &GaussianBlur::min_sigma, 1e-3, blur.max_sigma);
  VisitProbability<GaussianBlur>(visit);
}

void VisitFields(const RandomSolarize& /*solarize*/, const auto& visit) {
  visit("threshold", &RandomSolarize::threshold, 0, 256);
  VisitProbability<RandomSolarize>(visit);
}

void VisitFields(const RandomErasing& erasing, const auto& visit) {
  VisitProbability<RandomErasing>(visit);
  VisitRandomBox(erasing, visit);
  visit("value", &RandomErasing::value, 0, 255);
  visit("noise", &RandomErasing::noise, false, true);
}

void VisitFields(const RandAugment& augment, const auto& visit) {
  visit("count", &RandAugment::count, 0, 100);
  visit("bins", &RandAugment::bins, 2, 1000);
  visit("magnitude", &RandAugment::magnitude, 0, augment.bins - 1);
  VisitInterpolation<RandAugment>(visit, Interpolation::kNearest);
}

void VisitFields(const TrivialAugment& /*augment*/, const auto& visit) {
  visit("bins", &TrivialAugment::bins, 2, 1000);
  VisitInterpolation<TrivialAugment>(visit, Interpolation::kNearest);
}

}  // namespace isofeed::internal::image

#endif  // ISOFEED_SRC_IMAGE_OPERATION_FIELDS_H_
