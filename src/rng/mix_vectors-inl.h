// Mix64 for several words at once. Highway includes this file once for each
// vector target, so its guard is a toggle.
#if defined(ISOFEED_SRC_RNG_MIX_VECTORS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef ISOFEED_SRC_RNG_MIX_VECTORS_INL_H_
#undef ISOFEED_SRC_RNG_MIX_VECTORS_INL_H_
#else
#define ISOFEED_SRC_RNG_MIX_VECTORS_INL_H_
#endif

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "hwy/highway.h"
#include "src/rng/hash.h"

HWY_BEFORE_NAMESPACE();
namespace isofeed::internal::HWY_NAMESPACE {

#if HWY_TARGET == HWY_AVX2

// AVX2 cannot multiply 64-bit words, and the compiler's substitute takes nearly
// twice as long as this one.
using Words64 = uint64_t __attribute__((vector_size(32)));
inline constexpr Words64 kWordNumbers = {0, 1, 2, 3};

HWY_INLINE Words64 MultiplyWords(Words64 x, uint64_t factor) {
  using Halves = uint32_t __attribute__((vector_size(32)));
  const Words64 factors = Words64{} + factor;
  // Each half of x is multiplied by the other half of the factor. The two
  // products belong in the upper half of the result.
  const auto crossed = reinterpret_cast<Words64>(
      reinterpret_cast<Halves>(x) *
      reinterpret_cast<Halves>(factors << 32 | factors >> 32));
  const auto lows = reinterpret_cast<Words64>(_mm256_mul_epu32(
      reinterpret_cast<__m256i>(x), reinterpret_cast<__m256i>(factors)));
  return lows + ((crossed + (crossed << 32)) & 0xFFFFFFFF00000000);
}

HWY_INLINE Words64 MixWords(Words64 x) {
  x = MultiplyWords(x ^ (x >> 30), kFirstMixFactor);
  x = MultiplyWords(x ^ (x >> 27), kSecondMixFactor);
  return x ^ (x >> 31);
}

HWY_INLINE uint64_t SumOfWords(Words64 x) { return x[0] + x[1] + x[2] + x[3]; }

#else

// On other targets, the compiler vectorises a loop over single words well.
using Words64 = uint64_t;
inline constexpr Words64 kWordNumbers = 0;

HWY_INLINE Words64 MixWords(Words64 x) { return Mix64(x); }
HWY_INLINE uint64_t SumOfWords(Words64 x) { return x; }

#endif

inline constexpr size_t kWordsAtOnce = sizeof(Words64) / sizeof(uint64_t);

HWY_INLINE Words64 LoadWords(const void* from) {
  Words64 words;
  std::memcpy(&words, from, sizeof(words));
  return words;
}

HWY_INLINE void StoreWords(Words64 words, void* to) {
  std::memcpy(to, &words, sizeof(words));
}

}  // namespace isofeed::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // ISOFEED_SRC_RNG_MIX_VECTORS_INL_H_
