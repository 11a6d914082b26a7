#include <algorithm>
#include <bit>

#include "src/load/prefetch.h"
#include "src/transforms/convert_row.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "src/transforms/convert_row_simd.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace isofeed::internal::HWY_NAMESPACE {

// These are the scalar definition's own operations, in loops that the compiler
// vectorises for each target.

template <typename From, typename To>
HWY_INLINE void Widen(const ConvertPlan& /*plan*/,
                      const std::byte* HWY_RESTRICT in,
                      std::byte* HWY_RESTRICT out, uint32_t count) {
  for (size_t i = 0; i < count; ++i)
    reinterpret_cast<To*>(out)[i] = CastValue<To>(LoadValue<From>(in, i));
}

template <typename From, typename To, size_t kChannels, bool kChannelsFirst>
HWY_INLINE void Affine(const ConvertPlan& plan,
                       const std::byte* HWY_RESTRICT in,
                       std::byte* HWY_RESTRICT out, uint32_t count) {
  float mean[kChannels];
  float gain[kChannels];
  std::copy_n(plan.mean, kChannels, mean);
  std::copy_n(plan.gain, kChannels, gain);
  const float scale = plan.scale;
  const size_t plane = count / kChannels;
  for (size_t i = 0; i < plane; ++i) {
    for (size_t c = 0; c < kChannels; ++c) {
      const float y =
          (static_cast<float>(LoadValue<From>(in, i * kChannels + c)) * scale -
           mean[c]) *
          gain[c];
      To& result = reinterpret_cast<To*>(
          out)[kChannelsFirst ? c * plane + i : i * kChannels + c];
      if constexpr (std::is_integral_v<From> && std::is_same_v<To, float>) {
        result = y;  // Finite operands cannot make a NaN here.
      } else {
        result = CastValue<To>(y);
      }
    }
  }
}

// Taking off 0 and multiplying by 1 change no bit.
template <typename From>
HWY_INLINE void Scale(const ConvertPlan& plan, const std::byte* HWY_RESTRICT in,
                      std::byte* HWY_RESTRICT out, uint32_t count) {
  const float scale = plan.scale;
  size_t i = 0;
  if constexpr (std::is_same_v<From, uint8_t>) {
    // The compiler would widen bytes in two steps.
    namespace hn = hwy::HWY_NAMESPACE;
    const hn::CappedTag<float, 16> floats;
    const hn::RebindToSigned<decltype(floats)> integers;
    const hn::Rebind<uint8_t, decltype(floats)> bytes;
    for (; i + hn::Lanes(floats) <= count; i += hn::Lanes(floats)) {
      const auto values = hn::PromoteTo(
          integers, hn::LoadU(bytes, reinterpret_cast<const uint8_t*>(in) + i));
      hn::StoreU(hn::Mul(hn::ConvertTo(floats, values), hn::Set(floats, scale)),
                 floats, reinterpret_cast<float*>(out) + i);
    }
  }
  for (; i < count; ++i)
    reinterpret_cast<float*>(out)[i] =
        static_cast<float>(LoadValue<From>(in, i)) * scale;
}

// One copy of the loop for any count, which is long.
template <typename From, typename To, auto kConvert>
HWY_NOINLINE void FinishRow(const ConvertPlan& plan, const RowToConvert& row,
                            size_t done) {
  kConvert(plan, row.in + done * sizeof(From), row.out + done * sizeof(To),
           row.count - done);
}

template <typename From, typename To, auto kConvert>
void SideBySide(const ConvertPlan& plan, absl::Span<const RowToConvert> rows) {
  constexpr size_t kRows = kRowsSideBySide;
  constexpr size_t kValues = kCacheLine / sizeof(From);
  for (; rows.size() >= kRows; rows.remove_prefix(kRows)) {
    RowToConvert group[kRows];  // Stores through bytes cannot alias a local.
    const std::byte* later[kRows];
    uint32_t shortest = UINT32_MAX;
    for (size_t r = 0; r < kRows; ++r) {
      group[r] = rows[r];
      shortest = std::min(shortest, rows[r].count);
      const bool ahead = kRows + r < rows.size() &&
                         rows[r].count * sizeof(From) <= kLongestRowAhead;
      later[r] = rows[ahead ? kRows + r : r].in;
    }
    size_t done = 0;
    for (; done + kValues <= shortest; done += kValues) {
#pragma GCC unroll 4
      for (size_t r = 0; r < kRows; ++r) {
        PrefetchForLater(later[r] + done * sizeof(From));
        kConvert(plan, group[r].in + done * sizeof(From),
                 group[r].out + done * sizeof(To), kValues);
      }
    }
    for (size_t r = 0; r < kRows; ++r) {
      PrefetchBytes(
          later[r] + done * sizeof(From),
          std::min((rows[r].count - done) * sizeof(From), kMostPrefetchBytes));
      FinishRow<From, To, kConvert>(plan, rows[r], done);
    }
  }
  for (const RowToConvert& row : rows)
    FinishRow<From, To, kConvert>(plan, row, 0);
}

// Pixels do not fall into lines.
template <auto kConvert>
void WholePicture(const ConvertPlan& plan,
                  absl::Span<const RowToConvert> rows) {
  for (size_t r = 0; r < rows.size(); ++r) {
    const RowToConvert& later = rows[std::min(r + 2, rows.size() - 1)];
    PrefetchBytes(later.in, std::min<size_t>(later.count, kMostPrefetchBytes));
    kConvert(plan, rows[r].in, rows[r].out, rows[r].count);
  }
}

template <typename From, typename To>
ConvertRows Widener() {
  return &SideBySide<From, To, Widen<From, To>>;
}

template <typename From, typename To>
ConvertRows ChooseForFloat(const ConvertPlan& plan) {
  if (!plan.affine) return Widener<From, To>();
  if constexpr (std::is_integral_v<From> && std::is_same_v<To, float>) {
    if (plan.channels == 1 && std::bit_cast<uint32_t>(plan.mean[0]) == 0 &&
        plan.gain[0] == 1)
      return &SideBySide<From, To, Scale<From>>;
  }
  if (plan.channels == 1)
    return &SideBySide<From, To, Affine<From, To, 1, false>>;
  if constexpr (sizeof(From) == 1) {
    if (plan.channels == 3)
      return plan.channels_first ? &WholePicture<Affine<From, To, 3, true>>
                                 : &WholePicture<Affine<From, To, 3, false>>;
  }
  return nullptr;
}

template <typename From>
ConvertRows ChooseFrom(const ConvertPlan& plan) {
  if (plan.to == DType::kFloat32) return ChooseForFloat<From, float>(plan);
  if (plan.to == DType::kBfloat16) return ChooseForFloat<From, Bfloat16>(plan);
  if constexpr (std::is_integral_v<From>) {
    if (plan.to == DType::kInt32) return Widener<From, int32_t>();
    if (plan.to == DType::kInt64) return Widener<From, int64_t>();
  }
  return nullptr;
}

void ChooseConverter(const ConvertPlan& plan, ConvertRows& converter) {
  if (plan.from == DType::kUint8) converter = ChooseFrom<uint8_t>(plan);
  if (plan.from == DType::kUint16) converter = ChooseFrom<uint16_t>(plan);
  if (plan.from == DType::kFloat32) converter = ChooseFrom<float>(plan);
}

}  // namespace isofeed::internal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isofeed::internal {

HWY_EXPORT(ChooseConverter);

ConvertRows VectorConverter(const ConvertPlan& plan) {
  ConvertRows converter = nullptr;
  HWY_DYNAMIC_DISPATCH(ChooseConverter)(plan, converter);
  return converter;
}

}  // namespace isofeed::internal
#endif
