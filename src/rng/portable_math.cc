#include "src/rng/portable_math.h"

#include <cmath>
#include <numbers>

namespace isofeed::internal {

double PortableLog(double x) {
  int exponent = 0;
  double mantissa = std::frexp(x, &exponent);  // Exact.
  if (mantissa < 0.75) {
    mantissa *= 2;
    --exponent;
  }
  // log(m) = 2 atanh(s), and |s| <= 0.2.
  const double s = (mantissa - 1) / (mantissa + 1);
  double series = 0;
  for (int k = 23; k >= 1; k -= 2) series = series * (s * s) + 1.0 / k;
  return exponent * std::numbers::ln2 + 2 * s * series;
}

double PortableExp(double x) {
  const double exponent = std::floor(x / std::numbers::ln2 + 0.5);
  const double rest = x - exponent * std::numbers::ln2;
  double series = 1;
  for (int k = 14; k >= 1; --k) series = 1 + series * rest / k;
  return std::ldexp(series, static_cast<int>(exponent));  // Exact.
}

double PortableSinOfDegrees(double degrees) {
  degrees = std::remainder(degrees, 360);  // Exact.
  if (std::abs(degrees) > 90) degrees = std::copysign(180, degrees) - degrees;
  if (std::abs(degrees) == 90) return degrees / 90;
  const double x = degrees * (std::numbers::pi / 180);
  double series = 1;
  for (int k = 22; k >= 2; k -= 2) series = 1 - series * x * x / (k * (k + 1));
  return x * series;
}

}  // namespace isofeed::internal
