#ifndef ISOFEED_PIPELINE_SCHEMA_H_
#define ISOFEED_PIPELINE_SCHEMA_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <vector>

namespace isofeed {

// A count or a size that means "without end".
inline constexpr uint64_t kEndless = UINT64_MAX;

// The first extent of a shape whose length differs from row to row.
inline constexpr int64_t kVariable = -1;

enum class DType {
  kBool = 1,
  kUint8,
  kInt8,
  kUint16,
  kInt16,
  kUint32,
  kInt32,
  kUint64,
  kInt64,
  kFloat16,
  kBfloat16,
  kFloat32,
  kFloat64,
};

// The bits of the two 16-bit float types, which C++20 lacks.
struct Float16 {
  uint16_t bits;
};
struct Bfloat16 {
  uint16_t bits;
};

// Bytes in one value.
size_t SizeOf(DType dtype);

// NumPy's name, such as "uint8".
std::string ToString(DType dtype);

template <typename T>
constexpr DType DTypeOf() {
  if constexpr (std::is_same_v<T, bool>) {
    return DType::kBool;
  } else if constexpr (std::is_same_v<T, char>) {
    return DType::kUint8;  // Text is bytes, whatever char's sign is here.
  } else if constexpr (std::is_integral_v<T>) {
    constexpr DType kTypes[2][4] = {
        {DType::kUint8, DType::kUint16, DType::kUint32, DType::kUint64},
        {DType::kInt8, DType::kInt16, DType::kInt32, DType::kInt64}};
    return kTypes[std::is_signed_v<T>][sizeof(T) == 8 ? 3 : sizeof(T) / 2];
  } else if constexpr (std::is_same_v<T, Float16>) {
    return DType::kFloat16;
  } else if constexpr (std::is_same_v<T, Bfloat16>) {
    return DType::kBfloat16;
  } else if constexpr (std::is_same_v<T, float>) {
    return DType::kFloat32;
  } else {
    static_assert(std::is_same_v<T, double>, "no DType matches this type");
    return DType::kFloat64;
  }
}

// One named value of each row. Strings and encoded images are uint8 with the
// shape {kVariable}.
struct Feature {
  std::string name = {};
  DType dtype = DType::kUint8;
  // The shape of the value in one row, in C order. It is empty for a scalar.
  std::vector<int64_t> shape = {};

  bool is_variable() const { return !shape.empty() && shape[0] == kVariable; }
  bool operator==(const Feature&) const = default;
};

using Schema = std::vector<Feature>;

// Such as "image: uint8[28,28], label: int64[]".
std::string ToString(const Schema& schema);

}  // namespace isofeed

#endif  // ISOFEED_PIPELINE_SCHEMA_H_
