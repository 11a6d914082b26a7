#include "src/load/content_hash.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "src/load/content_hash_simd.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace isofeed::internal::HWY_NAMESPACE {

// The definition itself, which the compiler vectorises for each target.
HWY_FLATTEN void SumCell(const std::byte* bytes, size_t size, uint64_t& sum) {
  sum = SumWords(bytes, size);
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
