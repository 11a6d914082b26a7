#include "src/transforms/pair_mixing.h"

#include <algorithm>
#include <cmath>

#include "src/rng/portable_math.h"

namespace isofeed::internal {

namespace {

double LogOfUniform(Rng& rng) { return PortableLog(1 - rng.Uniform()); }

// Marsaglia and Tsang's method, for the shape alpha + 1, which a last factor
// lowers by 1. A small alpha would underflow if this were not a logarithm.
double LogOfGamma(double alpha, Rng& rng) {
  const double d = alpha + 2.0 / 3;
  while (true) {
    const double x = rng.Normal();
    const double root = 1 + x / std::sqrt(9 * d);
    const double v = root * root * root;
    if (v > 0 && LogOfUniform(rng) < x * x / 2 + d - d * v + d * PortableLog(v))
      return PortableLog(d * v) + LogOfUniform(rng) / alpha;
  }
}

double SymmetricBeta(double alpha, Rng& rng) {
  const double first = LogOfGamma(alpha, rng);
  const double second = LogOfGamma(alpha, rng);
  return 1 / (1 + PortableExp(std::clamp(second - first, -60.0, 60.0)));
}

}  // namespace

PairDraw PairMixing::Draw(Rng rng) const {
  if (!rng.Bernoulli(probability)) return {};
  const bool cuts =
      mixup_alpha == 0 || (cutmix_alpha != 0 && rng.Bernoulli(0.5));
  const double share = SymmetricBeta(cuts ? cutmix_alpha : mixup_alpha, rng);
  if (!cuts) return {static_cast<float>(share), 0, 0, 0, 0};

  // The box lies round a random pixel, and is clipped to the image.
  const auto draw_span = [&](uint32_t side, uint32_t& start, uint32_t& length) {
    const auto centre = static_cast<uint32_t>(rng.Below(side));
    const auto half = static_cast<uint32_t>(std::sqrt(share) / 2 * side);
    start = centre - std::min(centre, half);
    length = std::min(centre + half, side) - start;
  };
  const MixedFeature& image = features[0];
  PairDraw draw = {};
  draw_span(image.height, draw.top, draw.height);
  draw_span(image.width, draw.left, draw.width);
  draw.share = static_cast<float>(1.0 * draw.height * draw.width /
                                  (1.0 * image.height * image.width));
  return draw;
}

}  // namespace isofeed::internal
