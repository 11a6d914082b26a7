#include "src/load/content_hash.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "src/load/content_hash_simd.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"
#include "src/rng/mix_vectors-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace isofeed::internal::HWY_NAMESPACE {

HWY_FLATTEN void SumCell(const std::byte* bytes, size_t size, uint64_t& sum) {
  size_t done = 0;
  uint64_t total = 0;
#if HWY_TARGET == HWY_AVX2
  // The scalar multiplier would be idle, so it takes a word for each vector.
  constexpr size_t kWords = kWordsAtOnce + 1;
  Words64 sums = {};
  Words64 salts = (kWordNumbers + 1) * kGoldenGamma;
#pragma GCC unroll 2
  for (; done + kWords <= size / 8; done += kWords) {
    sums += MixWords(LoadWords(bytes + 8 * done) + salts);
    salts += kWords * kGoldenGamma;
    uint64_t last;
    std::memcpy(&last, bytes + 8 * (done + kWordsAtOnce), sizeof(last));
    total += Mix64(last + (done + kWords) * kGoldenGamma);
  }
  total += SumOfWords(sums);
#endif
  // The rest is the definition itself, which the compiler vectorises.
  sum = total + SumWords(bytes, size, done);
}

}  // namespace isofeed::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isofeed::internal {

HWY_EXPORT(SumCell);

uint64_t SumWordsInVectors(const std::byte* bytes, size_t size) {
  uint64_t sum = 0;
  HWY_DYNAMIC_DISPATCH(SumCell)(bytes, size, sum);
  return sum;
}

}  // namespace isofeed::internal
#endif
