#ifndef ISOFEED_RNG_RNG_H_
#define ISOFEED_RNG_RNG_H_

#include <cstdint>

#include "isofeed/rng/philox.h"

namespace isofeed {

// A stream of random draws that is a pure function of (key, stream). It is
// cheap to make, so make one for each row. Not thread-safe.
//
// Draws are the same to the bit on every CPU and under any compiler flags,
// because all arithmetic that rounds is compiled into the library, not into
// your code. docs/order.md defines the draws.
class Rng {
 public:
  ISOFEED_HOST_DEVICE explicit Rng(uint64_t key, uint64_t stream = 0)
      : key_(key), stream_(stream) {}

  ISOFEED_HOST_DEVICE uint32_t Bits32() {
    if (words_drawn_ % 4 == 0) block_ = Philox(words_drawn_ / 4, stream_, key_);
    return block_.words[words_drawn_++ % 4];
  }

  ISOFEED_HOST_DEVICE uint64_t Bits64() {
    const uint64_t low = Bits32();
    return low | uint64_t{Bits32()} << 32;
  }

  // A multiple of 2^-53 in [0, 1).
  ISOFEED_HOST_DEVICE double Uniform() {
    return static_cast<double>(Bits64() >> 11) * 0x1p-53;
  }

  // True with the given probability.
  ISOFEED_HOST_DEVICE bool Bernoulli(double probability) {
    return Uniform() < probability;
  }

  // An integer in [0, bound), without bias. A bound of 0 gives 0.
  uint64_t Below(uint64_t bound);

  double Uniform(double low, double high);
  double Normal(double mean = 0, double stddev = 1);

  // How many 32-bit words the draws so far have used.
  uint64_t words_drawn() const { return words_drawn_; }

 private:
  uint64_t key_;
  uint64_t stream_;
  uint64_t words_drawn_ = 0;
  PhiloxBlock block_ = {};
};

}  // namespace isofeed

#endif  // ISOFEED_RNG_RNG_H_
