#include <algorithm>
#include <cstring>

#include "src/image/kernels.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "src/image/kernels_simd.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace isofeed::internal::image::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr int kHalf = 1 << (kWeightBits - 1);

#if HWY_TARGET != HWY_SCALAR

using Block = hn::FixedTag<uint8_t, 16>;

// Blends one vector of columns. Two rows are interleaved, so that one
// multiply-add applies two taps.
template <bool kClamps, typename Bytes>
HWY_INLINE void BlendVector(Bytes d, const uint8_t* in, ptrdiff_t stride,
                            const Taps& taps, uint8_t* out) {
  const hn::Repartition<int16_t, Bytes> d16;
  const hn::Repartition<int32_t, Bytes> d32;
  const auto zero = hn::Zero(d);
  auto sum0 = hn::Zero(d32), sum1 = sum0, sum2 = sum0, sum3 = sum0;
  auto rest0 = sum0, rest1 = sum0, rest2 = sum0, rest3 = sum0;
  for (int tap = 0; tap < taps.count; tap += 2) {
    int32_t pair;
    std::memcpy(&pair, taps.weights + tap, sizeof(pair));
    const auto weights = hn::BitCast(d16, hn::Set(d32, pair));
    const auto a = hn::LoadU(d, in + tap * stride);
    const auto b =
        hn::LoadU(d, in + std::min(tap + 1, taps.count - 1) * stride);
    const auto low = hn::InterleaveLower(d, a, b);
    const auto high = hn::InterleaveUpper(d, a, b);
    sum0 = hn::ReorderWidenMulAccumulate(
        d32, hn::BitCast(d16, hn::InterleaveLower(d, low, zero)), weights, sum0,
        rest0);
    sum1 = hn::ReorderWidenMulAccumulate(
        d32, hn::BitCast(d16, hn::InterleaveUpper(d, low, zero)), weights, sum1,
        rest1);
    sum2 = hn::ReorderWidenMulAccumulate(
        d32, hn::BitCast(d16, hn::InterleaveLower(d, high, zero)), weights,
        sum2, rest2);
    sum3 = hn::ReorderWidenMulAccumulate(
        d32, hn::BitCast(d16, hn::InterleaveUpper(d, high, zero)), weights,
        sum3, rest3);
  }
  const auto half = hn::Set(d32, kHalf);
  sum0 = hn::Add(hn::RearrangeToOddPlusEven(sum0, rest0), half);
  sum1 = hn::Add(hn::RearrangeToOddPlusEven(sum1, rest1), half);
  sum2 = hn::Add(hn::RearrangeToOddPlusEven(sum2, rest2), half);
  sum3 = hn::Add(hn::RearrangeToOddPlusEven(sum3, rest3), half);
  if constexpr (kClamps) {
    const auto most = hn::Set(d32, 255 << kWeightBits);
    sum0 = hn::Clamp(sum0, hn::Zero(d32), most);
    sum1 = hn::Clamp(sum1, hn::Zero(d32), most);
    sum2 = hn::Clamp(sum2, hn::Zero(d32), most);
    sum3 = hn::Clamp(sum3, hn::Zero(d32), most);
  }

  // Sum k goes to byte k of each lane, and one shuffle restores the order.
  auto packed = hn::ShiftRight<kWeightBits>(sum0);
  packed = hn::OrAnd(packed, hn::ShiftRight<kWeightBits - 8>(sum1),
                     hn::Set(d32, 0xFF << 8));
  packed = hn::OrAnd(packed, hn::ShiftLeft<16 - kWeightBits>(sum2),
                     hn::Set(d32, 0xFF << 16));
  packed = hn::OrAnd(packed, hn::ShiftLeft<24 - kWeightBits>(sum3),
                     hn::Set(d32, ~0xFFFFFF));
  alignas(16) static constexpr uint8_t kOrder[16] = {
      0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
  hn::StoreU(
      hn::TableLookupBytes(hn::BitCast(d, packed), hn::LoadDup128(d, kOrder)),
      d, out);
}

// Requires rows of a vector or more. The last vector overlaps the one before.
template <bool kClamps, typename Bytes>
HWY_INLINE void BlendVectors(Bytes d, const Pixels& in,
                             absl::Span<const Taps> outputs, uint8_t* out) {
  const size_t bytes = in.row_bytes();
  const size_t last = bytes - hn::Lanes(d);
  const Pixels rows = in;  // Copies, which the stores cannot alias.
  for (const Taps taps : outputs) {
    for (size_t i = 0; i < bytes; i += hn::Lanes(d)) {
      const size_t at = std::min(i, last);
      BlendVector<kClamps>(d, rows.row(taps.first) + at, rows.stride, taps,
                           out + at);
    }
    out += bytes;
  }
}

// Transposes 8 rows of 16 bytes into 8 pairs of half columns. Named vectors,
// because those of SVE cannot form arrays.
HWY_INLINE void TransposeHalfTile(const uint8_t* in, size_t stride,
                                  uint8_t* out) {
  const Block d;
  auto v0 = hn::LoadU(d, in), v1 = hn::LoadU(d, in + stride);
  auto v2 = hn::LoadU(d, in + 2 * stride), v3 = hn::LoadU(d, in + 3 * stride);
  auto v4 = hn::LoadU(d, in + 4 * stride), v5 = hn::LoadU(d, in + 5 * stride);
  auto v6 = hn::LoadU(d, in + 6 * stride), v7 = hn::LoadU(d, in + 7 * stride);
  for (int round = 0; round < 3; ++round) {
    const auto a0 = v0, a1 = v1, a2 = v2, a3 = v3;
    v0 = hn::InterleaveLower(d, a0, v4);
    v1 = hn::InterleaveUpper(d, a0, v4);
    v2 = hn::InterleaveLower(d, a1, v5);
    v3 = hn::InterleaveUpper(d, a1, v5);
    v4 = hn::InterleaveLower(d, a2, v6);
    v5 = hn::InterleaveUpper(d, a2, v6);
    v6 = hn::InterleaveLower(d, a3, v7);
    v7 = hn::InterleaveUpper(d, a3, v7);
  }
  hn::Store(v0, d, out);
  hn::Store(v1, d, out + 16);
  hn::Store(v2, d, out + 32);
  hn::Store(v3, d, out + 48);
  hn::Store(v4, d, out + 64);
  hn::Store(v5, d, out + 80);
  hn::Store(v6, d, out + 96);
  hn::Store(v7, d, out + 112);
}

HWY_INLINE void TransposeTile(const uint8_t* in, size_t in_stride, uint8_t* out,
                              size_t out_stride) {
  const Block d;
  const hn::Repartition<uint64_t, Block> d64;
  HWY_ALIGN uint8_t halves[256];
  TransposeHalfTile(in, in_stride, halves);
  TransposeHalfTile(in + 8 * in_stride, in_stride, halves + 128);
  for (size_t i = 0; i < 8; ++i) {
    const auto upper = hn::BitCast(d64, hn::Load(d, halves + 16 * i));
    const auto lower = hn::BitCast(d64, hn::Load(d, halves + 128 + 16 * i));
    hn::StoreU(hn::BitCast(d, hn::InterleaveLower(d64, upper, lower)), d,
               out + 2 * i * out_stride);
    hn::StoreU(hn::BitCast(d, hn::InterleaveUpper(d64, upper, lower)), d,
               out + (2 * i + 1) * out_stride);
  }
}

#endif  // HWY_TARGET != HWY_SCALAR

template <bool kClamps>
void BlendAll(const Pixels& in, absl::Span<const Taps> outputs, uint8_t* out) {
  const size_t bytes = in.row_bytes();
#if HWY_TARGET != HWY_SCALAR
  const hn::CappedTag<uint8_t, 64> wide;
  if (bytes >= hn::Lanes(wide))
    return BlendVectors<kClamps>(wide, in, outputs, out);
  if (bytes >= 16) return BlendVectors<kClamps>(Block(), in, outputs, out);
#endif
  for (const Taps& taps : outputs) {
    for (size_t i = 0; i < bytes; ++i) {
      int sum = kHalf;
      for (int tap = 0; tap < taps.count; ++tap)
        sum += taps.weights[tap] * in.row(taps.first + tap)[i];
      *out++ = std::clamp(sum >> kWeightBits, 0, 255);
    }
  }
}

void Blend(const Pixels& in, absl::Span<const Taps> outputs, bool clamps,
           uint8_t* out) {
  clamps ? BlendAll<true>(in, outputs, out) : BlendAll<false>(in, outputs, out);
}

void Transpose(const uint8_t* in, size_t rows, size_t columns, uint8_t* out) {
#if HWY_TARGET != HWY_SCALAR
  if (rows >= 16 && columns >= 16) {
    // This order fills the output's cache lines one after the other.
    for (size_t column = 0; column < columns; column += 16) {
      const size_t x = std::min(column, columns - 16);
      for (size_t row = 0; row < rows; row += 16) {
        const size_t y = std::min(row, rows - 16);
        TransposeTile(in + y * columns + x, columns, out + x * rows + y, rows);
      }
    }
    return;
  }
#endif
  for (size_t y = 0; y < rows; ++y) {
    for (size_t x = 0; x < columns; ++x)
      out[x * rows + y] = in[y * columns + x];
  }
}

template <size_t kChannels>
HWY_INLINE void MirrorPixels(const Pixels in, uint8_t* out) {
  const size_t bytes = in.row_bytes();
#if HWY_TARGET != HWY_SCALAR
  // With 3 channels a block holds 5 pixels and a byte that is overwritten.
  constexpr size_t kStep = 16 / kChannels * kChannels;
  const Block d;
  HWY_ALIGN uint8_t indices[16] = {};
  for (size_t i = 0; i < kStep; ++i)
    indices[i] = 16 - (i / kChannels + 1) * kChannels + i % kChannels;
  const auto order = hn::Load(d, indices);
#endif
  for (int y = 0; y < in.size.height; ++y, out += bytes) {
    const uint8_t* const row = in.row(y);
    size_t i = 0;
#if HWY_TARGET != HWY_SCALAR
    for (; i + 16 <= bytes; i += kStep) {
      hn::StoreU(
          hn::TableLookupBytes(hn::LoadU(d, row + bytes - i - 16), order), d,
          out + i);
    }
    if (kStep == 16 && i > 0) {
      hn::StoreU(hn::TableLookupBytes(hn::LoadU(d, row), order), d,
                 out + bytes - 16);
      continue;
    }
#endif
    for (; i < bytes; i += kChannels)
      std::memcpy(out + i, row + bytes - i - kChannels, kChannels);
  }
}

void Mirror(const Pixels& in, uint8_t* out) {
  static_assert(kMaxChannels == 4);
  if (in.channels == 1) return MirrorPixels<1>(in, out);
  if (in.channels == 2) return MirrorPixels<2>(in, out);
  if (in.channels == 3) return MirrorPixels<3>(in, out);
  MirrorPixels<4>(in, out);
}

}  // namespace isofeed::internal::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isofeed::internal::image {

HWY_EXPORT(Blend);
HWY_EXPORT(Transpose);
HWY_EXPORT(Mirror);

void BlendRows(const Pixels& in, absl::Span<const Taps> outputs, bool clamps,
               uint8_t* out) {
  HWY_DYNAMIC_DISPATCH(Blend)(in, outputs, clamps, out);
}

void TransposeBytes(const uint8_t* in, size_t rows, size_t columns,
                    uint8_t* out) {
  HWY_DYNAMIC_DISPATCH(Transpose)(in, rows, columns, out);
}

void MirrorRows(const Pixels& in, uint8_t* out) {
  HWY_DYNAMIC_DISPATCH(Mirror)(in, out);
}

}  // namespace isofeed::internal::image
#endif
