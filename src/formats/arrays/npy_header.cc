#include "src/formats/arrays/npy_header.h"

#include <charconv>
#include <optional>
#include <utility>

#include "src/base/status.h"
#include "src/formats/arrays/python_literal.h"
#include "src/store/bytes.h"

namespace isofeed::internal {

namespace {

using LiteralKind = PythonLiteral::Kind;

absl::Status MalformedNpy(const char* part) {
  return Damaged("the .npy header has no valid ", part,
                 "; save the array again");
}

absl::StatusOr<std::vector<int64_t>> NpyShape(const PythonLiteral* literal) {
  constexpr size_t kMaxRank = 64;
  if (literal != nullptr && literal->kind == LiteralKind::kInteger)
    return std::vector<int64_t>{literal->number};
  if (literal == nullptr || literal->kind != LiteralKind::kSequence ||
      literal->items.size() > kMaxRank) {
    return MalformedNpy("shape");
  }
  std::vector<int64_t> shape;
  for (const PythonLiteral& extent : literal->items) {
    if (extent.kind != LiteralKind::kInteger) return MalformedNpy("shape");
    shape.push_back(extent.number);
  }
  return shape;
}

std::optional<DType> NpyNumberType(char kind, int64_t bytes) {
  constexpr std::pair<char, DType> kTypes[] = {
      {'b', DType::kBool},    {'u', DType::kUint8},  {'u', DType::kUint16},
      {'u', DType::kUint32},  {'u', DType::kUint64}, {'i', DType::kInt8},
      {'i', DType::kInt16},   {'i', DType::kInt32},  {'i', DType::kInt64},
      {'M', DType::kInt64},   {'m', DType::kInt64},  {'f', DType::kFloat16},
      {'f', DType::kFloat32}, {'f', DType::kFloat64}};
  for (const auto& [letter, dtype] : kTypes) {
    if (letter == kind && static_cast<int64_t>(SizeOf(dtype)) == bytes)
      return dtype;
  }
  return std::nullopt;
}

// A type such as "<f4".
absl::StatusOr<NpyField> NpyScalar(const std::string& descr) {
  std::string_view rest = descr;
  if (rest.find_first_of("<>|=") == 0) rest.remove_prefix(1);
  if (rest.starts_with('O')) {
    return Invalid("has the unsupported dtype ", QuoteBytes(descr),
                   " (object): its data is a pickle, which could run code; "
                   "save a numeric array");
  }
  const auto unsupported = [&] {
    return Invalid("has the unsupported dtype ", QuoteBytes(descr),
                   "; convert it with astype");
  };
  if (rest.empty()) return unsupported();
  const char kind = rest[0];
  if (kind == 'M' || kind == 'm') rest = rest.substr(0, rest.find('['));
  int64_t count = 0;
  const auto [end, error] =
      std::from_chars(rest.data() + 1, rest.data() + rest.size(), count);
  if (error != std::errc() || end != rest.data() + rest.size() || count < 0)
    return unsupported();

  NpyField field = {.name = "",
                    .big_endian = descr[0] == '>',
                    .bytes = static_cast<uint64_t>(count)};
  std::optional<DType> dtype;
  if (kind == 'S' || kind == 'V') {
    dtype = DType::kUint8;
    field.shape = {count};
  } else if (kind == 'U') {
    dtype = DType::kUint32;
    field.shape = {count};
    field.bytes = SaturatingProduct(count, 4);
  } else if (kind == 'c' && count % 2 == 0) {
    dtype = NpyNumberType('f', count / 2);
    field.shape = {2};
  } else {
    dtype = NpyNumberType(kind, count);
  }
  if (!dtype.has_value()) return unsupported();
  field.dtype = *dtype;
  return field;
}

// Adds the fields of a structured type after those that `header` has.
absl::Status AddNpyFields(const PythonLiteral& list, const std::string& prefix,
                          NpyHeader& header) {
  constexpr size_t kMaxFields = 4096;
  constexpr size_t kMaxNameBytes = 1024;
  if (list.kind != LiteralKind::kSequence) return MalformedNpy("dtype");
  for (const PythonLiteral& entry : list.items) {
    if (entry.items.size() != 2 && entry.items.size() != 3)
      return MalformedNpy("dtype");
    // A name may come second in a pair, after a title.
    const PythonLiteral& label = entry.items[0].items.empty()
                                     ? entry.items[0]
                                     : entry.items[0].items.back();
    const PythonLiteral& type = entry.items[1];
    const std::string name = prefix + label.text;
    if (header.fields.size() == kMaxFields || name.size() > kMaxNameBytes) {
      return Invalid("has an unsupported dtype with over ", kMaxFields,
                     " fields or a name of over ", kMaxNameBytes,
                     " bytes; save a plain array");
    }
    std::vector<int64_t> shape;
    if (entry.items.size() == 3) {
      ISOFEED_ASSIGN_OR_RETURN(shape, NpyShape(&entry.items[2]));
    }
    if (type.kind != LiteralKind::kString) {
      if (!shape.empty()) {
        return Invalid("has an unsupported dtype: the field ", QuoteBytes(name),
                       " is an array of structures; save its fields apart");
      }
      ISOFEED_RETURN_IF_ERROR(AddNpyFields(type, name + ".", header));
      continue;
    }
    ISOFEED_ASSIGN_OR_RETURN(NpyField field, NpyScalar(type.text));
    for (const int64_t extent : shape)
      field.bytes = SaturatingProduct(field.bytes, extent);
    field.shape.insert(field.shape.begin(), shape.begin(), shape.end());
    field.name = name;
    field.offset = header.element_bytes;
    header.element_bytes = SaturatingSum(header.element_bytes, field.bytes);
    // A field with no name is padding.
    if (!label.text.empty()) header.fields.push_back(std::move(field));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<NpyHeader> ParseNpyHeader(std::string_view text) {
  const std::optional<PythonLiteral> dict = ParsePythonLiteral(text);
  if (!dict.has_value()) return MalformedNpy("dict");
  NpyHeader header;
  ISOFEED_ASSIGN_OR_RETURN(header.shape, NpyShape(dict->Find("shape")));
  const PythonLiteral* order = dict->Find("fortran_order");
  if (order == nullptr || order->kind != LiteralKind::kBool)
    return MalformedNpy("fortran_order");
  header.fortran_order = order->number != 0;
  const PythonLiteral* descr = dict->Find("descr");
  if (descr == nullptr) return MalformedNpy("dtype");
  if (descr->kind == LiteralKind::kString) {
    ISOFEED_ASSIGN_OR_RETURN(header.fields.emplace_back(),
                             NpyScalar(descr->text));
    header.element_bytes = header.fields[0].bytes;
  } else {
    ISOFEED_RETURN_IF_ERROR(AddNpyFields(*descr, "", header));
  }
  if (header.fields.empty()) return MalformedNpy("dtype");
  return header;
}

}  // namespace isofeed::internal
