#ifndef ISOFEED_RNG_PHILOX_H_
#define ISOFEED_RNG_PHILOX_H_

#include <cstdint>

// Marks a function that CUDA kernels may call too.
#ifdef __CUDACC__
#define ISOFEED_HOST_DEVICE __host__ __device__
#else
#define ISOFEED_HOST_DEVICE
#endif

namespace isofeed {

// A Philox counter, or the 128 random bits made from one.
struct PhiloxBlock {
  uint32_t words[4];
};

// Philox4x32-10 (Salmon et al., 2011). The low half of `key` is key word 0.
ISOFEED_HOST_DEVICE constexpr PhiloxBlock Philox(PhiloxBlock counter,
                                                 uint64_t key) {
  auto key0 = static_cast<uint32_t>(key);
  auto key1 = static_cast<uint32_t>(key >> 32);
  for (int round = 0; round < 10; ++round) {
    const uint64_t p = uint64_t{0xD2511F53} * counter.words[0];
    const uint64_t q = uint64_t{0xCD9E8D57} * counter.words[2];
    counter = {{static_cast<uint32_t>(q >> 32) ^ counter.words[1] ^ key0,
                static_cast<uint32_t>(q),
                static_cast<uint32_t>(p >> 32) ^ counter.words[3] ^ key1,
                static_cast<uint32_t>(p)}};
    key0 += 0x9E3779B9;
    key1 += 0xBB67AE85;
  }
  return counter;
}

// The same, with counter words 0 and 1 from `low`, and 2 and 3 from `high`.
ISOFEED_HOST_DEVICE constexpr PhiloxBlock Philox(uint64_t low, uint64_t high,
                                                 uint64_t key) {
  return Philox(
      {{static_cast<uint32_t>(low), static_cast<uint32_t>(low >> 32),
        static_cast<uint32_t>(high), static_cast<uint32_t>(high >> 32)}},
      key);
}

// Returns a new key, which is statistically independent of `key` and of the
// result for any other (a, b).
ISOFEED_HOST_DEVICE constexpr uint64_t DeriveKey(uint64_t key, uint64_t a,
                                                 uint64_t b = 0) {
  const PhiloxBlock block = Philox(a, b, key);
  return block.words[0] | uint64_t{block.words[1]} << 32;
}

}  // namespace isofeed

#endif  // ISOFEED_RNG_PHILOX_H_
