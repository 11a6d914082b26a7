#include "src/formats/webdataset/sample_column.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "src/base/features.h"
#include "src/formats/arrays/npy.h"
#include "src/formats/common/spelled_number.h"
#include "src/store/bytes.h"
#include "src/store/decompress.h"

namespace isofeed::internal {

namespace {

using Decoding = SampleColumn::Decoding;

absl::Status PutClass(const CellRule& rule, std::string_view text, size_t row,
                      size_t feature, RowSink& sink) {
  int64_t value = 0;
  if (!absl::SimpleAtoi({text.data(), text.size()}, &value)) {
    return Damaged("feature \"", rule.feature().name, "\" is ",
                   QuoteBytes(text),
                   ", not an integer; to read it as text, give it the dtype "
                   "UINT8 and the shape -1");
  }
  if (!rule.Fits(rule.width())) return rule.Misfit(1, "value");
  return rule.StoreInteger(value, sink.Allocate(row, feature, rule.width()))
             ? absl::OkStatus()
             : rule.OutOfRange(value);
}

// The values of a .npy file that holds an array of the feature's kind.
absl::StatusOr<std::string_view> NpyValues(const CellRule& rule,
                                           std::string_view bytes,
                                           const std::string& field) {
  const FilePtr file = File::FromBytes(field, bytes);
  const absl::StatusOr<NpyArray> array =
      ReadNpyArray(file, 0, bytes.size(), field);
  if (!array.ok()) return Damaged(array.status().message());
  const ArrayColumn& column = array->columns[0];
  const Feature& wanted = rule.feature();
  const bool row_major =
      column.axes.empty() || column.axes.back().stride <= column.stride;
  if (!column.feature.name.empty() || column.feature.dtype != wanted.dtype ||
      column.big_endian || !row_major ||
      (wanted.shape.size() > 1 &&
       !std::equal(wanted.shape.begin() + 1, wanted.shape.end(),
                   column.feature.shape.begin(), column.feature.shape.end()))) {
    return Damaged(
        "feature \"", ToString({wanted}), "\" cannot hold ", array->records,
        " rows of {",
        ToString({{field, column.feature.dtype, column.feature.shape}}),
        "}; give the array's dtype and shape, and save it little-endian in C "
        "order");
  }
  return bytes.substr(column.offset);
}

absl::StatusOr<std::string_view> ExpandMember(std::string_view bytes,
                                              const std::string& field,
                                              Compression compression,
                                              uint64_t limit, Arena& arena) {
  Progress progress;
  std::string expanded;
  const absl::Status status = Decompress(
      *File::FromBytes(field, bytes), {0, bytes.size(), compression}, limit,
      progress, [&](std::string_view part) {
        if (expanded.size() + part.size() > kMaxRecordBytes)
          return Damaged(field, ": expands to over the limit of 1 GiB");
        expanded += part;
        return absl::OkStatus();
      });
  // A limit is the member's own fault. A lack of memory or an interrupt is not.
  if (absl::IsFailedPrecondition(status)) return Damaged(status.message());
  ISOFEED_RETURN_IF_ERROR(status);
  char* copy = arena.Array<char>(expanded.size()).data();
  return std::string_view(copy, expanded.copy(copy, expanded.size()));
}

// What a field's last extension says that it holds.
Decoding DecodingOfField(std::string_view field) {
  const std::string_view type = field.substr(field.rfind('.') + 1);
  if (type == "cls" || type == "cls2") return Decoding::kClass;
  return type == "npy" ? Decoding::kNpy : Decoding::kBytes;
}

// Those of the archives' fields that `name` stands for.
void AppendFieldsNamed(const std::string& name, const NamedCounts& counts,
                       std::vector<SampleColumn::Field>& fields) {
  constexpr std::pair<const char*, std::optional<Compression>> kEndings[] = {
      {"", std::nullopt},
      {".gz", Compression::kGzip},
      {".zst", Compression::kZstd},
      {".zstd", Compression::kZstd},
      {".xz", Compression::kXz}};
  for (const auto& [ending, compression] : kEndings) {
    if (counts.contains(name + ending))
      fields.push_back({name + ending, DecodingOfField(name), compression});
  }
}

}  // namespace

absl::StatusOr<SampleColumn> ChooseSampleColumn(const FileFeature& wanted,
                                                const NamedCounts& counts,
                                                uint64_t samples) {
  const std::string key = absl::AsciiStrToLower(KeyOf(wanted));
  std::vector<std::string> names = {key};
  if (!counts.contains(key)) names = absl::StrSplit(key, ';');
  std::vector<SampleColumn::Field> fields;
  for (const std::string& name : names) AppendFieldsNamed(name, counts, fields);
  uint64_t having = 0;
  for (const SampleColumn::Field& field : fields)
    having += counts.at(field.name);
  const bool is_key = key == "__key__";
  if (is_key) {
    fields = {{key}};
    having = samples;
  }

  const bool is_number = wanted.content == FileFeature::Content::kNumber;
  const bool is_class = std::ranges::all_of(names, [](const std::string& name) {
    return DecodingOfField(name) == Decoding::kClass;
  });
  Feature stored = BytesFeature("");
  if (is_number || is_class) {
    stored.dtype = DType::kInt64;
    if (wanted.default_value.has_value() || fields.empty() || having >= samples)
      stored.shape = {};
  }
  ISOFEED_ASSIGN_OR_RETURN(const Feature feature,
                           DeclaredFeature(wanted, stored));
  ISOFEED_ASSIGN_OR_RETURN(CellRule rule,
                           CellRule::Create(feature, wanted.default_value));
  if (fields.empty() && samples > 0 && !wanted.default_value.has_value()) {
    return Invalid("no sample has the field \"", key, "\"; name one of {",
                   absl::StrJoin(counts, ", ",
                                 [](std::string* out, const auto& entry) {
                                   *out += entry.first;
                                 }),
                   "}");
  }
  if (is_number) {
    ISOFEED_RETURN_IF_ERROR(CheckTakesSpelledNumbers(feature));
  } else if (is_class && IsFloat(feature.dtype)) {
    return Invalid(
        "feature \"", ToString({feature}),
        "\" is a class; give an integer dtype, or set `content: NUMBER`");
  }

  SampleColumn column = {std::move(rule), std::move(fields), is_key, !is_key};
  for (SampleColumn::Field& field : column.fields) {
    if (feature == BytesFeature(feature.name))
      field.decoding = Decoding::kBytes;
    if (is_number ||
        (field.decoding == Decoding::kClass && IsFloat(feature.dtype)))
      field.decoding = Decoding::kNumber;
    column.is_plain &=
        field.decoding == Decoding::kBytes && !field.compression.has_value();
  }
  return column;
}

absl::Status PutSampleField(const CellRule& rule,
                            const SampleColumn::Field& field,
                            std::string_view bytes,
                            uint64_t max_decompressed_bytes, size_t row,
                            size_t feature, RowSink& sink) {
  if (field.compression.has_value()) {
    ISOFEED_ASSIGN_OR_RETURN(
        bytes, ExpandMember(bytes, field.name, *field.compression,
                            max_decompressed_bytes, sink.arena()));
  }
  if (field.decoding == Decoding::kClass)
    return PutClass(rule, bytes, row, feature, sink);
  if (field.decoding == Decoding::kNumber)
    return PutNumberInText(rule, bytes, row, feature, sink);
  if (field.decoding == Decoding::kNpy) {
    ISOFEED_ASSIGN_OR_RETURN(bytes, NpyValues(rule, bytes, field.name));
  }
  if (!rule.Fits(bytes.size())) return rule.Misfit(bytes.size(), "bytes");
  sink.Borrow(row, feature, bytes.data(), bytes.size());
  return absl::OkStatus();
}

}  // namespace isofeed::internal
