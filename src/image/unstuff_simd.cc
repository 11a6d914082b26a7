#include "src/image/unstuff.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "src/image/unstuff_simd.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace isofeed::internal::image::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

Unstuffed UnstuffBytes(const uint8_t* in, size_t size, uint8_t* out) {
  // The file is seldom in the cache, and the hardware stops at each page.
  constexpr size_t kBytesAhead = 2048;
  const hn::CappedTag<uint8_t, 64> d;
  const size_t lanes = hn::Lanes(d);
  size_t read = 0;
  size_t written = 0;
  while (read < size) {
    if (read + lanes <= size) {
      if (read + kBytesAhead < size) {
        __builtin_prefetch(in + read + kBytesAhead);
        __builtin_prefetch(out + written + kBytesAhead);
      }
      const auto bytes = hn::LoadU(d, in + read);
      hn::StoreU(bytes, d, out + written);
      const auto marks = hn::Eq(bytes, hn::Set(d, 0xFF));
      if (hn::AllFalse(d, marks)) {
        read += lanes;
        written += lanes;
        continue;
      }
      const size_t plain = hn::FindFirstTrue(d, marks);
      read += plain;
      written += plain;
    } else if ((out[written] = in[read]) != 0xFF) {
      ++read;
      ++written;
      continue;
    }
    if (read + 1 == size || in[read + 1] != 0) break;
    read += 2;
    ++written;
  }
  return {read, written};
}

}  // namespace isofeed::internal::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isofeed::internal::image {

HWY_EXPORT(UnstuffBytes);

Unstuffed Unstuff(absl::Span<const uint8_t> in, uint8_t* out) {
  return HWY_DYNAMIC_DISPATCH(UnstuffBytes)(in.data(), in.size(), out);
}

}  // namespace isofeed::internal::image
#endif
