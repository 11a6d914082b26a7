#include "src/formats/common/spelled_number.h"

#include <cmath>
#include <cstring>
#include <optional>
#include <string>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "src/base/features.h"
#include "src/store/bytes.h"

namespace isofeed::internal {

namespace {

// Beyond this, a double no longer tells an integer from its neighbours.
constexpr int64_t kLargestExactInteger = int64_t{1} << 53;

bool StoreSpelledFloat(const SpelledNumber& number, DType dtype,
                       std::byte* out) {
  const double value =
      std::visit([](auto held) { return static_cast<double>(held); }, number);
  if (dtype == DType::kFloat32) {
    const auto rounded = static_cast<float>(value);
    std::memcpy(out, &rounded, sizeof(rounded));
    return std::isinf(rounded) == std::isinf(value);
  }
  std::memcpy(out, &value, sizeof(value));
  if (const auto* integer = std::get_if<int64_t>(&number))
    return value < 0x1p63 && static_cast<int64_t>(value) == *integer;
  if (const auto* large = std::get_if<uint64_t>(&number))
    return value < 0x1p64 && static_cast<uint64_t>(value) == *large;
  return true;
}

bool StoreSpelledInteger(const SpelledNumber& number, const CellRule& rule,
                         std::byte* out) {
  const bool is_uint64 = rule.feature().dtype == DType::kUint64;
  int64_t value = 0;
  if (const auto* integer = std::get_if<int64_t>(&number)) {
    value = *integer;
  } else if (const auto* large = std::get_if<uint64_t>(&number)) {
    return is_uint64 && rule.StoreInteger(static_cast<int64_t>(*large), out);
  } else {
    // pandas writes the integers of a column that has nulls as 1.0.
    const double real = std::get<double>(number);
    if (real != std::trunc(real) || std::abs(real) >= kLargestExactInteger)
      return false;
    value = static_cast<int64_t>(real);
  }
  return (value >= 0 || !is_uint64) && rule.StoreInteger(value, out);
}

std::optional<SpelledNumber> NumberInText(absl::string_view text) {
  if (int64_t integer = 0; absl::SimpleAtoi(text, &integer)) return integer;
  if (uint64_t large = 0; absl::SimpleAtoi(text, &large)) return large;
  // SimpleAtod takes a number that is too large for infinity.
  if (double real = 0;
      absl::SimpleAtod(text, &real) &&
      (!std::isinf(real) || text.find_first_of("iI") != text.npos))
    return real;
  return std::nullopt;
}

}  // namespace

absl::Status CheckTakesSpelledNumbers(const Feature& feature) {
  if (!IsFloat(feature.dtype) || SizeOf(feature.dtype) >= 4)
    return absl::OkStatus();
  return Invalid("feature \"", ToString({feature}),
                 "\" is read from text; give FLOAT32, and add a cast stage");
}

absl::Status PutSpelledNumbers(const CellRule& rule,
                               absl::Span<const SpelledNumber> numbers,
                               size_t row, size_t feature, RowSink& sink) {
  const size_t bytes = numbers.size() * rule.width();
  if (!rule.Fits(bytes) || bytes > kMaxCellBytes)
    return rule.Misfit(numbers.size(),
                       numbers.size() == 1 ? "value" : "values");
  const DType dtype = rule.feature().dtype;
  std::byte* out = sink.Allocate(row, feature, bytes);
  for (const SpelledNumber& number : numbers) {
    if (IsFloat(dtype) ? !StoreSpelledFloat(number, dtype, out)
                       : !StoreSpelledInteger(number, rule, out)) {
      const bool is_real = std::holds_alternative<double>(number);
      return Damaged(
          "feature \"", ToString({rule.feature()}), "\" cannot hold the value ",
          is_real ? absl::StrFormat("%.15g", std::get<double>(number))
                  : std::visit([](auto held) { return absl::StrCat(held); },
                               number),
          "; if the record is right, give ",
          is_real                                    ? "the dtype FLOAT64"
          : std::holds_alternative<uint64_t>(number) ? "the dtype UINT64"
                                                     : "the dtype INT64");
    }
    out += rule.width();
  }
  return absl::OkStatus();
}

absl::Status PutNumberInText(const CellRule& rule, std::string_view text,
                             size_t row, size_t feature, RowSink& sink) {
  const std::optional<SpelledNumber> number =
      NumberInText({text.data(), text.size()});
  if (number.has_value())
    return PutSpelledNumbers(rule, {&*number, 1}, row, feature, sink);
  return Damaged("feature \"", rule.feature().name, "\" is ", QuoteBytes(text),
                 ", not a number; to read it as text, leave out `content`, and "
                 "give the dtype UINT8 and the shape -1");
}

}  // namespace isofeed::internal
