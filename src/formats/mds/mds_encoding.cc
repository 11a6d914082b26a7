#include "src/formats/mds/mds_encoding.h"

#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "src/base/status.h"
#include "src/store/bytes.h"

namespace isofeed::internal {

namespace {

// The codes are those that an array without a declared dtype starts with.
constexpr struct {
  DType dtype;
  uint8_t code;
} kMdsTypes[] = {
    {DType::kUint8, 8},  {DType::kInt8, 9},     {DType::kUint16, 16},
    {DType::kInt16, 17}, {DType::kFloat16, 18}, {DType::kUint32, 32},
    {DType::kInt32, 33}, {DType::kFloat32, 34}, {DType::kUint64, 64},
    {DType::kInt64, 65}, {DType::kFloat64, 66}};

std::optional<DType> MdsTypeNamed(const std::string& name) {
  for (const auto& type : kMdsTypes) {
    if (ToString(type.dtype) == name) return type.dtype;
  }
  return std::nullopt;
}

absl::Status DamagedMdsArray() {
  return Damaged(
      "its bytes do not match the dtype and shape that it claims; copy or "
      "write the file again");
}

// Takes a little-endian number of `width` bytes from the front.
bool TakeMdsNumber(std::string_view& bytes, size_t width, uint64_t& number) {
  if (bytes.size() < width) return false;
  number = 0;
  bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(&number), width));
  return true;
}

absl::Status TakeMdsArrayHeader(const MdsEncoding& encoding, MdsArray& array) {
  std::optional<DType> dtype = encoding.dtype;
  uint64_t number = 0;
  if (!dtype.has_value() && TakeMdsNumber(array.values, 1, number)) {
    for (const auto& type : kMdsTypes) {
      if (type.code == number) dtype = type.dtype;
    }
  }
  if (!dtype.has_value()) return DamagedMdsArray();
  array.dtype = *dtype;
  if (encoding.shape.has_value()) {
    array.shape = *encoding.shape;
    return absl::OkStatus();
  }
  // One byte holds the number of extents, and the logarithm of their width.
  uint64_t layout = 0;
  if (!TakeMdsNumber(array.values, 1, layout)) return DamagedMdsArray();
  while (array.shape.size() < layout >> 2) {
    if (!TakeMdsNumber(array.values, size_t{1} << (layout & 3), number) ||
        number > UINT32_MAX)
      return DamagedMdsArray();
    array.shape.push_back(number);
  }
  return absl::OkStatus();
}

absl::Status TakeMdsPixelsHeader(MdsArray& array) {
  uint64_t width = 0;
  uint64_t height = 0;
  uint64_t mode_bytes = 0;
  if (!TakeMdsNumber(array.values, 4, width) ||
      !TakeMdsNumber(array.values, 4, height) ||
      !TakeMdsNumber(array.values, 4, mode_bytes) ||
      mode_bytes > array.values.size())
    return DamagedMdsArray();
  const std::string_view mode = array.values.substr(0, mode_bytes);
  if (mode != "L" && mode != "RGB" && mode != "RGBA") {
    return Damaged(
        "it is an image of the mode ", QuoteBytes(mode),
        "; write the images as L, RGB or RGBA, or with the encoding png");
  }
  array.values.remove_prefix(mode_bytes);
  // Each of these modes has a letter for each channel.
  array.shape = {static_cast<int64_t>(height), static_cast<int64_t>(width),
                 static_cast<int64_t>(mode.size())};
  return absl::OkStatus();
}

}  // namespace

std::optional<MdsEncoding> MdsEncoding::Parse(const std::string& name) {
  for (const char* plain :
       {"bytes", "str", "json", "jpeg", "png", "str_decimal"}) {
    if (name == plain) return MdsEncoding();
  }
  if (name == "pil") return MdsEncoding{Kind::kPixels, DType::kUint8};
  if (name == "str_int") return MdsEncoding{Kind::kNumberInText, DType::kInt64};
  if (name == "str_float")
    return MdsEncoding{Kind::kNumberInText, DType::kFloat64};
  if (const auto dtype = MdsTypeNamed(name == "int" ? "int64" : name))
    return MdsEncoding{Kind::kArray, dtype, MdsShape()};

  // It may be "ndarray", "ndarray:float32" or "ndarray:float32:2,3".
  const std::vector<std::string> parts =
      absl::StrSplit(name, ':', absl::SkipEmpty());
  if (parts.empty() || parts[0] != "ndarray" || parts.size() > 3)
    return std::nullopt;
  MdsEncoding encoding = {Kind::kArray};
  if (parts.size() > 1 &&
      !(encoding.dtype = MdsTypeNamed(parts[1])).has_value())
    return std::nullopt;
  if (parts.size() < 3) return encoding;
  MdsShape& shape = encoding.shape.emplace(0);
  for (const absl::string_view text : absl::StrSplit(parts[2], ',')) {
    if (!absl::SimpleAtoi(text, &shape.emplace_back()) || shape.back() < 1)
      return std::nullopt;
  }
  return encoding;
}

absl::StatusOr<MdsArray> DecodeMdsArray(const MdsEncoding& encoding,
                                        std::string_view bytes) {
  MdsArray array = {DType::kUint8, {}, bytes};
  ISOFEED_RETURN_IF_ERROR(encoding.kind == MdsEncoding::Kind::kPixels
                              ? TakeMdsPixelsHeader(array)
                              : TakeMdsArrayHeader(encoding, array));
  uint64_t size = SizeOf(array.dtype);
  for (const int64_t extent : array.shape)
    size = SaturatingProduct(size, extent);
  if (size != array.values.size()) return DamagedMdsArray();
  return array;
}

}  // namespace isofeed::internal
