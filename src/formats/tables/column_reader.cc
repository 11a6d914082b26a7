#include "src/formats/tables/column_reader.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "src/base/features.h"
#include "src/base/status.h"
#include "src/formats/common/record_file.h"
#include "src/store/bytes.h"

namespace isofeed::internal {

namespace {

using ColumnKind = TableColumn::Kind;
using ColumnContent = FileFeature::Content;

template <typename... Parts>
absl::Status AboutColumn(const TableColumn& column, const Parts&... parts) {
  return Invalid("column ", QuoteBytes(column.name), " (", column.type, ") ",
                 parts...);
}

bool HoldsStrings(const TableColumn& column) {
  return column.kind == ColumnKind::kBytes || column.kind == ColumnKind::kText;
}

bool IsRagged(const TableColumn& column) {
  return !column.shape.empty() && std::count(column.shape.begin() + 1,
                                             column.shape.end(), kVariable) > 0;
}

absl::Status CheckContentApplies(ColumnContent content,
                                 const TableColumn& column) {
  if (column.kind == ColumnKind::kOther)
    return AboutColumn(
        column,
        "has a type that a batch cannot hold; leave it out of `features`");
  if (column.kind == ColumnKind::kNull) return absl::OkStatus();
  const size_t depth = column.shape.size();
  if (content == ColumnContent::kStringLengths && !HoldsStrings(column))
    return AboutColumn(column,
                       "has no strings to measure; leave out `content`");
  if (content == ColumnContent::kStepLengths && depth < 2)
    return AboutColumn(column, "is not a list of lists; leave out `content`");
  if (content == ColumnContent::kNumber && (!HoldsStrings(column) || depth > 1))
    return AboutColumn(column, "is not one string; leave out `content`");
  return absl::OkStatus();
}

Spelled SignedNumber(int64_t value) {
  return {value < 0 ? Spelling::kNegative : Spelling::kInteger,
          static_cast<uint64_t>(value)};
}

Spelled LoadNumber(DType dtype, const std::byte* at) {
  switch (dtype) {
    case DType::kBool:
    case DType::kUint8:
      return SignedNumber(LoadLittle<uint8_t>(at));
    case DType::kInt8:
      return SignedNumber(LoadLittle<int8_t>(at));
    case DType::kUint16:
      return SignedNumber(LoadLittle<uint16_t>(at));
    case DType::kInt16:
      return SignedNumber(LoadLittle<int16_t>(at));
    case DType::kUint32:
      return SignedNumber(LoadLittle<uint32_t>(at));
    case DType::kInt32:
      return SignedNumber(LoadLittle<int32_t>(at));
    case DType::kInt64:
      return SignedNumber(LoadLittle<int64_t>(at));
    case DType::kUint64: {
      const auto value = LoadLittle<uint64_t>(at);
      return {value > INT64_MAX ? Spelling::kUnsigned : Spelling::kInteger,
              value};
    }
    case DType::kFloat32:
      return {Spelling::kFloat, 0, LoadLittle<float>(at)};
    case DType::kFloat64:
      return {Spelling::kFloat, 0, LoadLittle<double>(at)};
    case DType::kFloat16:
    case DType::kBfloat16:
      break;  // These are only ever copied.
  }
  return {Spelling::kText};
}

bool IsHalf(DType dtype) {
  return dtype == DType::kFloat16 || dtype == DType::kBfloat16;
}

}  // namespace

absl::StatusOr<Feature> FeatureOfColumn(const FileFeature& wanted,
                                        const TableColumn& column) {
  ISOFEED_RETURN_IF_ERROR(CheckContentApplies(wanted.content, column));
  if (column.kind == ColumnKind::kNull)
    return AboutColumn(
        column,
        "holds only nulls, so it has no type; give it a `dtype` in `features`");
  if (wanted.content == ColumnContent::kNumber)
    return Feature{wanted.name, DType::kFloat64};
  if (wanted.content != ColumnContent::kValues) {
    return column.shape.size() == 1
               ? Feature{wanted.name, DType::kInt64}
               : Feature{wanted.name, DType::kInt64, {kVariable}};
  }
  if (IsRagged(column)) {
    return AboutColumn(
        column,
        "varies in length below its first extent, which a batch cannot hold; "
        "to join its ",
        HoldsStrings(column) ? "strings" : "lists",
        ", give it `dtype: ", absl::AsciiStrToUpper(ToString(column.dtype)),
        " shape: -1` in `features`, and read their ",
        "lengths with `content: ", HoldsStrings(column) ? "STRING" : "STEP",
        "_LENGTHS`");
  }
  const Feature feature = {wanted.name, column.dtype, column.shape};
  ISOFEED_RETURN_IF_ERROR(ValidateSchema({feature}));
  return feature;
}

absl::StatusOr<ColumnReader> ColumnReader::Create(const FileFeature& wanted,
                                                  const TableColumn& column,
                                                  size_t index,
                                                  const CsvOptions* csv) {
  ISOFEED_RETURN_IF_ERROR(CheckContentApplies(wanted.content, column));
  const Feature feature = {wanted.name, wanted.dtype.value_or(DType::kUint8),
                           wanted.shape};
  // A list of any length may have a default too, for the nulls inside it.
  const bool for_items = feature.is_variable() && !HoldsStrings(column);
  ISOFEED_ASSIGN_OR_RETURN(
      CellRule rule,
      CellRule::Create(feature,
                       for_items ? std::nullopt : wanted.default_value));
  if (for_items)
    ISOFEED_RETURN_IF_ERROR(
        CellRule::Create({feature.name, feature.dtype}, wanted.default_value)
            .status());
  ColumnReader reader(std::move(rule), wanted.default_value);
  if (column.kind == ColumnKind::kNull && column.shape.empty()) return reader;
  reader.request_ = ColumnRequest{index};
  reader.decimal_comma_ = csv != nullptr && csv->decimal_comma;
  ISOFEED_RETURN_IF_ERROR(reader.ChooseMethod(wanted, column, csv != nullptr));
  return reader;
}

absl::Status ColumnReader::ChooseMethod(const FileFeature& wanted,
                                        const TableColumn& column,
                                        bool is_csv) {
  const Feature& feature = rule_.feature();
  ColumnRequest request = {request_.value_or(ColumnRequest()).column};
  const bool measures = wanted.content == ColumnContent::kStringLengths ||
                        wanted.content == ColumnContent::kStepLengths;
  stored_ = measures                           ? DType::kInt64
            : column.kind == ColumnKind::kNull ? feature.dtype
                                               : column.dtype;
  stored_width_ = SizeOf(stored_);
  if (measures) {
    request.part = wanted.content == ColumnContent::kStringLengths
                       ? ColumnRequest::Part::kStringLengths
                       : ColumnRequest::Part::kStepLengths;
  } else if (IsRagged(column) && !HoldsStrings(column) &&
             feature.shape.size() == column.shape.size()) {
    request.extents = feature.shape;
  }
  request_ = std::move(request);

  const auto refuse = [&](const char* fix) {
    return AboutColumn(column, "cannot be read as \"", ToString({feature}),
                       "\"; ", fix);
  };
  if (measures || !HoldsStrings(column)) {
    method_ = stored_ == feature.dtype ? Method::kCopy : Method::kConvert;
    if (method_ == Method::kConvert &&
        (IsHalf(stored_) || IsHalf(feature.dtype)))
      return refuse("leave out its dtype, and add a `cast` stage");
    // Without this, every record would be bad.
    uint64_t count = 1;
    for (const int64_t extent : column.shape)
      count = extent == kVariable ? 0 : SaturatingProduct(count, extent);
    if (!measures && count > 0 &&
        !rule_.Fits(SaturatingProduct(count, rule_.width())))
      return refuse(
          "leave out its dtype and shape, or give a shape of as many values");
  } else if (wanted.content == ColumnContent::kNumber ||
             (is_csv && feature.shape.empty())) {
    method_ = Method::kParse;
    if (!feature.shape.empty() || IsHalf(feature.dtype))
      return refuse(
          "a cell spells one number, so give no shape, and an integer dtype, "
          "FLOAT32 or FLOAT64");
  } else if (column.kind == ColumnKind::kText &&
             (feature.dtype != DType::kUint8 || feature.shape.empty())) {
    return refuse(
        is_csv
            ? "give `dtype: UINT8 shape: -1` for text, or no shape for a number"
            : "give `dtype: UINT8 shape: -1` for text, or `content: NUMBER` "
              "for a number");
  } else if (feature.dtype == DType::kBool) {
    return refuse("bytes may be other than 0 and 1, so give UINT8");
  }
  return absl::OkStatus();
}

absl::Status ColumnReader::PutNull(size_t row, size_t feature,
                                   RowSink& sink) const {
  if (rule_.may_be_missing()) return rule_.PutMissing(row, feature, sink);
  return Damaged("feature \"", ToString({rule_.feature()}),
                 "\" is null; if the record is right, give it a "
                 "`default_value` in `features`");
}

absl::Status ColumnReader::Put(const Cells& cells, uint64_t index,
                               bool may_borrow, size_t row, size_t feature,
                               RowSink& sink) const {
  const Cells::State state =
      cells.states.empty() ? Cells::State::kPresent : cells.states[index];
  if (state == Cells::State::kNull) return PutNull(row, feature, sink);
  if (state == Cells::State::kMisshapen) {
    return Damaged(
        "feature \"", ToString({rule_.feature()}),
        "\" has an inner list that is null or of another length; if the record "
        "is "
        "right, give the shape -1 in `features`, which joins the lists");
  }
  const uint64_t first = cells.offsets.empty() ? index : cells.offsets[index];
  const uint64_t count =
      cells.offsets.empty() ? 1 : cells.offsets[index + 1] - first;
  if (method_ == Method::kParse)
    return PutText({reinterpret_cast<const char*>(cells.values) + first, count},
                   row, feature, sink);

  const uint64_t bytes =
      count * (method_ == Method::kCopy ? stored_width_ : rule_.width());
  if (bytes > kMaxRecordBytes) {
    return Refused(
        "feature \"", rule_.feature().name, "\" has ", bytes,
        " bytes, over the limit of 1 GiB; split it into smaller records");
  }
  if (!rule_.Fits(bytes))
    return rule_.Misfit(count, stored_width_ == 1 ? "bytes" : "values");
  if (method_ == Method::kConvert || !cells.null_values.empty())
    return PutNumbers(cells, first, count, sink.Allocate(row, feature, bytes));
  if (bytes == 0) {
    sink.Allocate(row, feature, 0);
  } else if (may_borrow) {
    sink.Borrow(row, feature, cells.values + first * stored_width_, bytes);
  } else {
    std::memcpy(sink.Allocate(row, feature, bytes),
                cells.values + first * stored_width_, bytes);
  }
  return absl::OkStatus();
}

absl::Status ColumnReader::PutNumbers(const Cells& cells, uint64_t first,
                                      uint64_t count, std::byte* out) const {
  for (uint64_t i = first; i < first + count; ++i, out += rule_.width()) {
    if (!cells.null_values.empty() && cells.null_values[i]) {
      if (!default_.has_value()) {
        return Damaged(
            "feature \"", ToString({rule_.feature()}),
            "\" has a null in its list; if the record is right, give it a "
            "`default_value` in `features`");
      }
      ISOFEED_RETURN_IF_ERROR(Store({Spelling::kFloat, 0, *default_}, out));
    } else if (method_ == Method::kCopy) {
      std::memcpy(out, cells.values + i * stored_width_, stored_width_);
    } else {
      ISOFEED_RETURN_IF_ERROR(
          Store(LoadNumber(stored_, cells.values + i * stored_width_), out));
    }
  }
  return absl::OkStatus();
}

absl::Status ColumnReader::PutText(std::string_view text, size_t row,
                                   size_t feature, RowSink& sink) const {
  const Spelled number = ReadSpelling(text, decimal_comma_);
  if (number.spelling <= Spelling::kNullWord)
    return PutNull(row, feature, sink);
  if (number.spelling <= Spelling::kFloat)
    return Store(number, sink.Allocate(row, feature, rule_.width()));
  return Damaged("feature \"", ToString({rule_.feature()}), "\" has the text ",
                 QuoteBytes(text), ", which is not a number; ",
                 number.spelling == Spelling::kOtherNotation
                     ? "set `csv.decimal_comma` to match the file, and write "
                       "numbers without marks "
                       "between their thousands"
                     : "if the record is right, read it as text, with `dtype: "
                       "UINT8 shape: -1`");
}

absl::Status ColumnReader::Store(const Spelled& number, std::byte* out) const {
  const DType dtype = rule_.feature().dtype;
  const bool is_real = number.spelling >= Spelling::kHuge;
  const bool negative =
      is_real ? number.real < 0 : number.spelling == Spelling::kNegative;
  const auto as_signed = static_cast<int64_t>(number.integer);
  const double real = is_real    ? number.real
                      : negative ? static_cast<double>(as_signed)
                                 : static_cast<double>(number.integer);
  bool fits = true;
  if (dtype == DType::kFloat64) {
    std::memcpy(out, &real, sizeof(real));
  } else if (dtype == DType::kFloat32) {
    const auto narrow = static_cast<float>(real);
    std::memcpy(out, &narrow, sizeof(narrow));
    fits = std::isinf(narrow) == std::isinf(real);
  } else if (IsHalf(dtype)) {
    std::memset(out, 0, 2);  // Only a default comes here, which must be 0.
  } else if (is_real) {
    // pandas stores integers as floats once one of them is missing.
    fits = real == std::trunc(real) && std::abs(real) <= 0x1p53 &&
           (!negative || dtype != DType::kUint64) &&
           rule_.StoreInteger(static_cast<int64_t>(real), out);
  } else {
    fits = (dtype == DType::kUint64 ? !negative
                                    : number.spelling != Spelling::kUnsigned) &&
           rule_.StoreInteger(as_signed, out);
  }
  if (fits) return absl::OkStatus();
  return Damaged("feature \"", ToString({rule_.feature()}),
                 "\" cannot hold the value ",
                 is_real    ? absl::StrCat(real)
                 : negative ? absl::StrCat(as_signed)
                            : absl::StrCat(number.integer),
                 "; if the record is right, give a dtype that can");
}

}  // namespace isofeed::internal
