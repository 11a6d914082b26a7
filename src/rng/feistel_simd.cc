#include <algorithm>

#include "src/rng/feistel.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "src/rng/feistel_simd.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace isofeed::internal::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Words = hn::CappedTag<uint32_t, 16>;
using WordVector = hn::Vec<Words>;

HWY_INLINE WordVector HashLanes(WordVector part, uint32_t key) {
  const Words d;
  auto hash = hn::Mul(hn::Xor(part, hn::Set(d, key)),
                      hn::Set(d, Feistel::kMultiplier1));
  hash = hn::Mul(hn::Xor(hash, hn::ShiftRight<15>(hash)),
                 hn::Set(d, Feistel::kMultiplier2));
  return hn::Xor(hash, hn::ShiftRight<15>(hash));
}

// The high half of each lane's product with `factor`.
HWY_INLINE WordVector ScaleLanes(WordVector x, uint32_t factor) {
  const Words d;
#if HWY_TARGET == HWY_SCALAR
  return hn::Set(
      d, static_cast<uint32_t>(uint64_t{hn::GetLane(x)} * factor >> 32));
#else
  const hn::Repartition<uint64_t, Words> wide;
  const auto odd_lanes =
      hn::BitCast(d, hn::ShiftRight<32>(hn::BitCast(wide, x)));
  const auto even = hn::ShiftRight<32>(hn::MulEven(x, hn::Set(d, factor)));
  const auto odd = hn::MulEven(odd_lanes, hn::Set(d, factor));
  return hn::OddEven(hn::BitCast(d, odd), hn::BitCast(d, even));
#endif
}

void EncryptBlocks(const Feistel& network, uint64_t size, uint64_t* values,
                   size_t count) {
  // A round runs over a whole block, so that its long chain of multiplies
  // overlaps with those of other vectors.
  constexpr size_t kBlock = 128;
  const Feistel feistel = network;
  const Words d;
  HWY_ALIGN uint32_t lows[kBlock];
  HWY_ALIGN uint32_t highs[kBlock];
  HWY_ALIGN uint32_t hashes[kBlock];
  for (size_t begin = 0; begin < count; begin += kBlock) {
    uint64_t* const block = values + begin;
    const size_t used = std::min(kBlock, count - begin);
    for (size_t i = 0; i < used; ++i) {
      lows[i] = static_cast<uint32_t>(block[i]) & feistel.low_mask;
      highs[i] = static_cast<uint32_t>(block[i] >> feistel.low_bits);
    }
    for (size_t i = used; i % 16 != 0; ++i) lows[i] = highs[i] = 0;
    for (int round = 0; round < Feistel::kRounds; round += 2) {
      const uint32_t high_key = feistel.keys[round];
      const uint32_t low_key = feistel.keys[round + 1];
      for (size_t i = 0; i < used; i += hn::Lanes(d))
        hn::Store(HashLanes(hn::Load(d, lows + i), high_key), d, hashes + i);
      for (size_t i = 0; i < used; i += hn::Lanes(d)) {
        const auto high =
            hn::Add(hn::Load(d, highs + i),
                    ScaleLanes(hn::Load(d, hashes + i), feistel.high_size));
        // The difference wraps, and so loses, unless the sum is too large.
        hn::Store(hn::Min(high, hn::Sub(high, hn::Set(d, feistel.high_size))),
                  d, highs + i);
      }
      for (size_t i = 0; i < used; i += hn::Lanes(d)) {
        const auto low = hn::Add(hn::Load(d, lows + i),
                                 HashLanes(hn::Load(d, highs + i), low_key));
        hn::Store(hn::And(low, hn::Set(d, feistel.low_mask)), d, lows + i);
      }
    }
    // Only the last value of the high part can leave the range.
    uint32_t near_end = 0;
    for (size_t i = 0; i < used; ++i) {
      block[i] = uint64_t{highs[i]} << feistel.low_bits | lows[i];
      near_end |= highs[i] == feistel.high_size - 1;
    }
    if (near_end == 0 || (size & feistel.low_mask) == 0) continue;
    for (size_t i = 0; i < used; ++i) {
      while (block[i] >= size) block[i] = feistel.Encrypt(block[i]);
    }
  }
}

}  // namespace isofeed::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isofeed::internal {

HWY_EXPORT(EncryptBlocks);

void EncryptAll(const Feistel& feistel, uint64_t size, uint64_t* values,
                size_t count) {
  HWY_DYNAMIC_DISPATCH(EncryptBlocks)(feistel, size, values, count);
}

}  // namespace isofeed::internal
#endif
