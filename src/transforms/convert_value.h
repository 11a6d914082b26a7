#ifndef ISOFEED_SRC_TRANSFORMS_CONVERT_VALUE_H_
#define ISOFEED_SRC_TRANSFORMS_CONVERT_VALUE_H_

// Cast and normalise, one value at a time. The CPU and the GPU both compile
// this definition, and the vector code is tested against it.
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "isofeed/pipeline/schema.h"
#include "isofeed/rng/philox.h"

namespace isofeed::internal {

struct ConvertPlan {
  DType from = DType::kUint8;
  DType to = DType::kUint8;
  // Whether values become (x * scale - mean[channel]) * gain[channel].
  bool affine = false;
  bool channels_first = false;
  uint32_t channels = 1;
  float scale = 1;
  const float* mean = nullptr;
  const float* gain = nullptr;
};

template <typename To, typename From>
ISOFEED_HOST_DEVICE inline To CopyBits(From from) {
  To to;
  memcpy(&to, &from, sizeof(to));
  return to;
}

// Processors disagree on the payload of a NaN, so all become this one.
ISOFEED_HOST_DEVICE inline float Canonical(float x) {
  return x != x ? CopyBits<float>(uint32_t{0x7FC00000}) : x;
}

ISOFEED_HOST_DEVICE inline float ToFloat(Bfloat16 x) {
  return CopyBits<float>(uint32_t{x.bits} << 16);
}

ISOFEED_HOST_DEVICE inline float ToFloat(Float16 x) {
  const uint32_t sign = (uint32_t{x.bits} & 0x8000) << 16;
  const uint32_t rest = x.bits & 0x7FFF;
  if (rest < 0x400)
    return CopyBits<float>(
        sign | CopyBits<uint32_t>(static_cast<float>(rest) * 0x1p-24F));
  return CopyBits<float>(
      sign | ((rest << 13) + (rest >= 0x7C00 ? 0x70000000 : 0x38000000)));
}

// Both round to nearest, ties to even.
ISOFEED_HOST_DEVICE inline Bfloat16 ToBfloat16(float x) {
  const auto bits = CopyBits<uint32_t>(Canonical(x));
  return {static_cast<uint16_t>((bits + 0x7FFF + (bits >> 16 & 1)) >> 16)};
}

ISOFEED_HOST_DEVICE inline Float16 ToFloat16(float x) {
  const auto bits = CopyBits<uint32_t>(Canonical(x));
  const uint32_t rest = bits & 0x7FFFFFFF;
  uint32_t half = 0;
  if (rest >= 0x47800000) {
    half = rest > 0x7F800000 ? 0x7E00 : 0x7C00;
  } else if (rest < 0x38800000) {
    // Adding one half leaves exactly a subnormal's bits, rounded.
    half = CopyBits<uint32_t>(CopyBits<float>(rest) + 0.5F) - 0x3F000000;
  } else {
    half = (rest - 0x38000000 + 0xFFF + (rest >> 13 & 1)) >> 13;
  }
  return {static_cast<uint16_t>((bits >> 16 & 0x8000) | half)};
}

// Integers wrap. Floats become integers by truncation and saturation, with NaN
// as 0. The 16-bit floats are reached through float32.
template <typename To, typename From>
ISOFEED_HOST_DEVICE inline To CastValue(From x) {
  if constexpr (!std::is_arithmetic_v<From>) {
    return CastValue<To>(ToFloat(x));
  } else if constexpr (std::is_same_v<To, Float16>) {
    return ToFloat16(static_cast<float>(x));
  } else if constexpr (std::is_same_v<To, Bfloat16>) {
    return ToBfloat16(static_cast<float>(x));
  } else if constexpr (std::is_integral_v<From> || std::is_same_v<To, bool>) {
    return static_cast<To>(x);
  } else if constexpr (std::is_same_v<To, float>) {
    return Canonical(static_cast<float>(x));
  } else if constexpr (std::is_same_v<To, double>) {
    return x != x ? CopyBits<double>(uint64_t{0x7FF8} << 48) : x;
  } else {
    constexpr int kBits = 8 * sizeof(To) - std::is_signed_v<To>;
    constexpr auto kMax = static_cast<To>(~uint64_t{0} >> (64 - kBits));
    constexpr auto kMin = static_cast<To>(~kMax);
    if (x != x) return 0;
    if (x >= static_cast<From>(uint64_t{1} << (kBits - 1)) * 2) return kMax;
    return x <= static_cast<From>(kMin) ? kMin : static_cast<To>(x);
  }
}

// Calls visit(T{}) with the C++ type of `dtype`.
template <typename Visitor>
ISOFEED_HOST_DEVICE inline void VisitType(DType dtype, const Visitor& visit) {
  // NOLINTBEGIN(bugprone-branch-clone): the types differ.
  switch (dtype) {
    case DType::kBool:
      return visit(bool{});
    case DType::kUint8:
      return visit(uint8_t{});
    case DType::kInt8:
      return visit(int8_t{});
    case DType::kUint16:
      return visit(uint16_t{});
    case DType::kInt16:
      return visit(int16_t{});
    case DType::kUint32:
      return visit(uint32_t{});
    case DType::kInt32:
      return visit(int32_t{});
    case DType::kUint64:
      return visit(uint64_t{});
    case DType::kInt64:
      return visit(int64_t{});
    case DType::kFloat16:
      return visit(Float16{});
    case DType::kBfloat16:
      return visit(Bfloat16{});
    case DType::kFloat32:
      return visit(float{});
    case DType::kFloat64:
      return visit(double{});
  }
  // NOLINTEND(bugprone-branch-clone)
}

// Reads value `index` of memory that need not be aligned.
template <typename T>
ISOFEED_HOST_DEVICE inline T LoadValue(const std::byte* values, size_t index) {
  if constexpr (std::is_same_v<T, bool>) {
    return values[index] != std::byte{0};
  } else {
#ifdef __CUDA_ARCH__
    // A GPU copies byte by byte unless it knows better.
    if (reinterpret_cast<uintptr_t>(values) % sizeof(T) == 0)
      return reinterpret_cast<const T*>(values)[index];
#endif
    T value;
    memcpy(&value, values + index * sizeof(T), sizeof(T));
    return value;
  }
}

// Where in its row's input a value comes from.
struct ValueOrigin {
  uint32_t index;
  uint32_t channel;
};

// For output value `index` of a row of `count`.
ISOFEED_HOST_DEVICE inline ValueOrigin OriginOfValue(const ConvertPlan& plan,
                                                     uint32_t index,
                                                     uint32_t count) {
  if (plan.channels == 1) return {index, 0};
  if (!plan.channels_first) return {index, index % plan.channels};
  const uint32_t plane = count / plan.channels;
  return {index % plane * plan.channels + index / plane, index / plane};
}

template <typename To, typename From>
ISOFEED_HOST_DEVICE inline To ConvertValue(const ConvertPlan& plan, From x,
                                           uint32_t channel) {
  if constexpr (!std::is_integral_v<To>) {
    if (plan.affine) {
      return CastValue<To>(
          (CastValue<float>(x) * plan.scale - plan.mean[channel]) *
          plan.gain[channel]);
    }
  }
  return CastValue<To>(x);
}

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_TRANSFORMS_CONVERT_VALUE_H_
