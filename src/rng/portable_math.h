#ifndef ISOFEED_SRC_RNG_PORTABLE_MATH_H_
#define ISOFEED_SRC_RNG_PORTABLE_MATH_H_

namespace isofeed::internal {

// libm's results differ between platforms in the last bit. These use only
// IEEE arithmetic, and are good to a few units in the last place.

// Requires a positive, normal x.
double PortableLog(double x);

// Requires |x| < 700.
double PortableExp(double x);

// Requires an angle from -720 to 720. It is exact at whole right angles.
double PortableSinOfDegrees(double degrees);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_RNG_PORTABLE_MATH_H_
