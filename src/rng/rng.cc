#include "isofeed/rng/rng.h"

#include <cmath>

#include "src/rng/portable_math.h"

namespace isofeed {

// Lemire's method: the high half of a product, redrawn in the few cases that
// would make some results likelier.
uint64_t Rng::Below(uint64_t bound) {
  if (bound <= UINT32_MAX) {
    const auto narrow = static_cast<uint32_t>(bound);
    while (true) {
      const uint64_t product = Bits32() * bound;
      const auto low = static_cast<uint32_t>(product);
      if (low >= narrow || low >= -narrow % narrow) return product >> 32;
    }
  }
  while (true) {
    const __uint128_t product = static_cast<__uint128_t>(Bits64()) * bound;
    const auto low = static_cast<uint64_t>(product);
    if (low >= bound || low >= -bound % bound)
      return static_cast<uint64_t>(product >> 64);
  }
}

double Rng::Uniform(double low, double high) {
  return low + (high - low) * Uniform();
}

// Marsaglia's polar method, which needs no sine or cosine. IEEE 754 fixes the
// result of sqrt.
double Rng::Normal(double mean, double stddev) {
  while (true) {
    const double u = 2 * Uniform() - 1;
    const double v = 2 * Uniform() - 1;
    const double s = u * u + v * v;
    if (s > 0 && s < 1)
      return mean + stddev * (u * std::sqrt(-2 * internal::PortableLog(s) / s));
  }
}

}  // namespace isofeed
