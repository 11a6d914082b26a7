#include "src/image/effect_draws.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "src/image/pixels.h"
#include "src/rng/portable_math.h"

namespace isofeed::internal::image {

namespace {

int64_t ToFixedPoint(double value, int bits) {
  return static_cast<int64_t>(std::floor(std::ldexp(value, bits) + 0.5));
}

int ToFactor(double value) {
  return static_cast<int>(ToFixedPoint(value, effects::kFactorBits));
}

// Rounding the running sum from the outside in keeps the total exact. Weights
// that round to 0 at the far ends are left out.
effects::Blur GaussianOf(int radius, double sigma) {
  std::array<double, effects::Blur::kMaxRadius + 1> heights = {};
  double total = -1;
  for (int i = 0; i <= radius; ++i) {
    heights[i] =
        PortableExp(std::max(-0.5 * (i / sigma) * (i / sigma), -100.0));
    total += 2 * heights[i];
  }
  effects::Blur blur = {};
  double sum = 0;
  int64_t given = 0;
  for (int i = radius; i > 0; --i) {
    sum += heights[i];
    const int64_t rounded = ToFixedPoint(sum / total, effects::Blur::kSumBits);
    blur.weights[i] = rounded - std::exchange(given, rounded);
    if (given > 0) blur.radius = std::max(blur.radius, i);
  }
  blur.weights[0] = (1 << effects::Blur::kSumBits) - 2 * given;
  return blur;
}

}  // namespace

void EffectDraws::AddMove(Adjustment adjustment, double amount, bool bilinear) {
  // These are as in effects::Affine. A shear keeps the top left corner in
  // place.
  std::array<double, 3> rows = {1, 0, 0};
  std::array<double, 3> columns = {0, 1, 0};
  if (adjustment == Adjustment::kShearX) columns = {amount, 1, amount / 2};
  if (adjustment == Adjustment::kShearY) rows = {1, amount, amount / 2};
  if (adjustment == Adjustment::kTranslateX) columns[2] = -amount;
  if (adjustment == Adjustment::kTranslateY) rows[2] = -amount;
  if (adjustment == Adjustment::kRotate) {
    const double sine = PortableSinOfDegrees(amount);
    const double cosine = PortableSinOfDegrees(amount + 90);
    const double y = (size_.height - 1) / 2.0;
    const double x = (size_.width - 1) / 2.0;
    rows = {cosine, sine, y - cosine * y - sine * x};
    columns = {-sine, cosine, x + sine * y - cosine * x};
  }
  effects::Affine affine = {};
  for (int i = 0; i < 3; ++i) {
    affine.rows[i] = ToFixedPoint(rows[i], effects::Affine::kPlaceBits);
    affine.columns[i] = ToFixedPoint(columns[i], effects::Affine::kPlaceBits);
  }
  affine.bilinear = bilinear;
  Add(affine);
}

void EffectDraws::AddAdjustment(Adjustment adjustment, double amount,
                                Interpolation interpolation) {
  switch (adjustment) {
    case Adjustment::kBrightness:
      return Add(effects::Brightness{ToFactor(amount)});
    case Adjustment::kContrast:
      return Add(effects::Contrast{ToFactor(amount)});
    case Adjustment::kSaturation:
      return Add(effects::Saturation{ToFactor(amount)});
    case Adjustment::kSharpness:
      return Add(effects::Sharpness{ToFactor(amount)});
    case Adjustment::kHue:
      return Add(effects::Hue{ToFactor(amount + 1) % effects::kFactorOne});
    case Adjustment::kPosterize:
      return Add(effects::Posterize{static_cast<int>(amount)});
    case Adjustment::kSolarize:
      return Add(effects::Solarize{static_cast<int>(std::ceil(amount))});
    case Adjustment::kAutoContrast:
      return Add(effects::AutoContrast{});
    case Adjustment::kEqualize:
      return Add(effects::Equalize{});
    default:
      return AddMove(adjustment, amount,
                     interpolation == Interpolation::kBilinear);
  }
}

void EffectDraws::Draw(const Adjust& adjust) {
  if (adjust.probability == 1 || rng_.Bernoulli(adjust.probability))
    AddAdjustment(adjust.adjustment, adjust.amount, adjust.interpolation);
}

void EffectDraws::Draw(const ColorJitter& jitter) {
  if (!rng_.Bernoulli(jitter.probability)) return;
  std::pair<Adjustment, double> changes[] = {
      {Adjustment::kBrightness, jitter.brightness},
      {Adjustment::kContrast, jitter.contrast},
      {Adjustment::kSaturation, jitter.saturation},
      {Adjustment::kHue, jitter.hue}};
  for (int i = 3; i > 0; --i) std::swap(changes[i], changes[rng_.Below(i + 1)]);
  for (const auto& [adjustment, most] : changes) {
    if (most == 0) continue;
    AddAdjustment(adjustment,
                  adjustment == Adjustment::kHue
                      ? rng_.Uniform(-most, most)
                      : rng_.Uniform(std::max(0.0, 1 - most), 1 + most));
  }
}

void EffectDraws::Draw(const RandomGrayscale& gray) {
  if (rng_.Bernoulli(gray.probability)) Add(effects::Saturation{0});
}

void EffectDraws::Draw(const GaussianBlur& blur) {
  if (!rng_.Bernoulli(blur.probability)) return;
  effects::Blur axis = GaussianOf(blur.kernel_size / 2,
                                  rng_.Uniform(blur.min_sigma, blur.max_sigma));
  if (axis.radius == 0) return;
  Add(axis);
  axis.vertical = true;
  Add(axis);
}

void EffectDraws::Draw(const RandomSolarize& solarize) {
  if (rng_.Bernoulli(solarize.probability))
    Add(effects::Solarize{solarize.threshold});
}

void EffectDraws::Draw(const RandomErasing& erasing) {
  if (!rng_.Bernoulli(erasing.probability)) return;
  const double log_min = PortableLog(erasing.min_aspect);
  const double log_max = PortableLog(erasing.max_aspect);
  for (int attempt = 0; attempt < 10; ++attempt) {
    const double area = static_cast<double>(Area(size_)) *
                        rng_.Uniform(erasing.min_area, erasing.max_area);
    const double aspect = PortableExp(rng_.Uniform(log_min, log_max));
    const auto height =
        static_cast<int>(ToFixedPoint(std::sqrt(area * aspect), 0));
    const auto width =
        static_cast<int>(ToFixedPoint(std::sqrt(area / aspect), 0));
    if (height >= size_.height || width >= size_.width) continue;
    const auto top = static_cast<int>(rng_.Below(size_.height - height + 1));
    const auto left = static_cast<int>(rng_.Below(size_.width - width + 1));
    const std::vector<int>& value = erasing.value;
    const device::Pixel color = effects::EachChannel(
        [&](int c) { return value.empty() ? 0 : value[c % value.size()]; });
    return Add(effects::Erase{top, left, top + height, left + width,
                              erasing.noise ? rng_.Bits64() : 0, color,
                              erasing.noise, gray_});
  }
}

void EffectDraws::DrawFromPolicy(const Policy& policy, int bin, int last_bin,
                                 Interpolation interpolation) {
  const auto scaled = [&](double most) { return most * bin / last_bin; };
  const double sign = rng_.Bernoulli(0.5) ? -1 : 1;
  const double factor = 1 + sign * scaled(policy.factor_change);
  const std::pair<Adjustment, double> choices[] = {
      {Adjustment::kShearX, sign * scaled(policy.slope)},
      {Adjustment::kShearY, sign * scaled(policy.slope)},
      {Adjustment::kTranslateX,
       sign * std::floor(scaled(policy.pixels_across))},
      {Adjustment::kTranslateY, sign * std::floor(scaled(policy.pixels_down))},
      {Adjustment::kRotate, sign * scaled(policy.degrees)},
      {Adjustment::kBrightness, factor},
      {Adjustment::kSaturation, factor},
      {Adjustment::kContrast, factor},
      {Adjustment::kSharpness, factor},
      {Adjustment::kPosterize, std::nearbyint(8 - scaled(policy.bits_lost))},
      {Adjustment::kSolarize, 255 - scaled(255)},
      {Adjustment::kAutoContrast, 0},
      {Adjustment::kEqualize, 0}};
  if (const uint64_t choice = rng_.Below(std::size(choices) + 1);
      choice < std::size(choices))
    AddAdjustment(choices[choice].first, choices[choice].second, interpolation);
}

void EffectDraws::Draw(const RandAugment& augment) {
  constexpr double kShareOfSide = 150.0 / 331;
  const Policy policy = {.slope = 0.3,
                         .pixels_across = kShareOfSide * size_.width,
                         .pixels_down = kShareOfSide * size_.height,
                         .degrees = 30,
                         .factor_change = 0.9,
                         .bits_lost = 4};
  for (int i = 0; i < augment.count; ++i)
    DrawFromPolicy(policy, augment.magnitude, augment.bins - 1,
                   augment.interpolation);
}

void EffectDraws::Draw(const TrivialAugment& augment) {
  constexpr Policy kWide = {.slope = 0.99,
                            .pixels_across = 32,
                            .pixels_down = 32,
                            .degrees = 135,
                            .factor_change = 0.99,
                            .bits_lost = 6};
  DrawFromPolicy(kWide, static_cast<int>(rng_.Below(augment.bins)),
                 augment.bins - 1, augment.interpolation);
}

}  // namespace isofeed::internal::image
