#ifndef ISOFEED_SRC_RNG_FEISTEL_H_
#define ISOFEED_SRC_RNG_FEISTEL_H_

#include <bit>
#include <cstddef>
#include <cstdint>

namespace isofeed::internal {

// A Feistel network on [0, high_size * 2^low_bits), the smallest such domain
// that holds `size`. Rounds come in pairs: one changes each part.
struct Feistel {
  static constexpr int kRounds = 12;
  static constexpr uint32_t kMultiplier1 = 0x21F0AAAD;
  static constexpr uint32_t kMultiplier2 = 0x735A2D97;

  // `keys` holds one word for each round, and must outlive this.
  Feistel(uint64_t size, const uint32_t* keys)
      : keys(keys),
        low_bits(static_cast<int>(std::bit_width(size - 1) / 2)),
        low_mask((uint32_t{1} << low_bits) - 1),
        high_size(static_cast<uint32_t>(((size - 1) >> low_bits) + 1)) {}

  static uint32_t Hash(uint32_t part, uint32_t key) {
    uint32_t hash = (part ^ key) * kMultiplier1;
    hash = (hash ^ (hash >> 15)) * kMultiplier2;
    return hash ^ (hash >> 15);
  }

  uint32_t HighShift(uint32_t low, int round) const {
    return static_cast<uint32_t>(uint64_t{Hash(low, keys[round])} * high_size >>
                                 32);
  }

  // Tests pass fewer rounds, to show that they would notice.
  uint64_t Encrypt(uint64_t x, int rounds = kRounds) const {
    uint32_t low = static_cast<uint32_t>(x) & low_mask;
    auto high = static_cast<uint32_t>(x >> low_bits);
    for (int round = 0; round < rounds; round += 2) {
      high += HighShift(low, round);
      if (high >= high_size) high -= high_size;
      low = (low + Hash(high, keys[round + 1])) & low_mask;
    }
    return uint64_t{high} << low_bits | low;
  }

  uint64_t Decrypt(uint64_t x) const {
    uint32_t low = static_cast<uint32_t>(x) & low_mask;
    auto high = static_cast<uint32_t>(x >> low_bits);
    for (int round = kRounds - 2; round >= 0; round -= 2) {
      low = (low - Hash(high, keys[round + 1])) & low_mask;
      high += high_size - HighShift(low, round);
      if (high >= high_size) high -= high_size;
    }
    return uint64_t{high} << low_bits | low;
  }

  const uint32_t* keys;
  int low_bits;
  uint32_t low_mask;
  uint32_t high_size;
};

// Encrypts each value in place, again and again until it is below `size`.
void EncryptAll(const Feistel& feistel, uint64_t size, uint64_t* values,
                size_t count);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_RNG_FEISTEL_H_
