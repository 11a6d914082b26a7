#ifndef ISOFEED_SRC_RNG_HASH_H_
#define ISOFEED_SRC_RNG_HASH_H_

#include <cstdint>
#include <string_view>

#include "isofeed/rng/philox.h"

namespace isofeed::internal {

inline constexpr uint64_t kGoldenGamma = 0x9E3779B97F4A7C15;
inline constexpr uint64_t kFirstMixFactor = 0xBF58476D1CE4E5B9;
inline constexpr uint64_t kSecondMixFactor = 0x94D049BB133111EB;

// SplitMix64's finaliser: a bijection in which every bit affects every other.
ISOFEED_HOST_DEVICE constexpr uint64_t Mix64(uint64_t x) {
  x = (x ^ (x >> 30)) * kFirstMixFactor;
  x = (x ^ (x >> 27)) * kSecondMixFactor;
  return x ^ (x >> 31);
}

constexpr uint64_t Unmix64(uint64_t x) {
  x = (x ^ (x >> 31) ^ (x >> 62)) * 0x319642B2D24D8EC3;
  x = (x ^ (x >> 27) ^ (x >> 54)) * 0x96DE1B173F119089;
  return x ^ (x >> 30) ^ (x >> 60);
}
static_assert(Unmix64(Mix64(kGoldenGamma)) == kGoldenGamma);

constexpr uint64_t HashName(std::string_view name) {
  uint64_t hash = kGoldenGamma;
  for (const char c : name)
    hash = Mix64(hash + kGoldenGamma + static_cast<uint8_t>(c));
  return hash;
}

// The key of one stage in one pass of one epoch.
constexpr uint64_t StageKey(uint64_t seed, uint64_t stage_id, uint64_t epoch,
                            uint64_t pass) {
  return DeriveKey(DeriveKey(seed, stage_id), epoch, pass);
}

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_RNG_HASH_H_
