#include "src/formats/tables/spelling.h"

#include <algorithm>
#include <charconv>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/charconv.h"
#include "absl/strings/match.h"

namespace isofeed::internal {

namespace {

// As in 1,5 or 1,234,567.8, but not in the list 1,2,3 or the date 1.2.2024.
bool IsOtherNotation(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  if (text.find_first_not_of("0123456789.,") != std::string_view::npos ||
      text.empty() || !absl::ascii_isdigit(text.back()))
    return false;
  for (size_t mark = text.find_first_of(".,");
       mark != std::string_view::npos;) {
    const size_t next = text.find_first_of(".,", mark + 1);
    if (next != std::string_view::npos &&
        (next != mark + 4 || text.find(',') == std::string_view::npos))
      return false;
    mark = next;
  }
  return true;
}

bool ReadReal(std::string_view text, double& value) {
  const char* const end = text.data() + text.size();
  const auto [stop, error] = absl::from_chars(text.data(), end, value);
  return error == std::errc() && stop == end;
}

bool ReadRealWithComma(std::string_view text, double& value) {
  if (text.find('.') != std::string_view::npos) return false;
  std::string with_point(text);
  std::ranges::replace(with_point, ',', '.');
  return ReadReal(with_point, value);
}

Spelled ReadWord(absl::string_view word) {
  if (absl::EqualsIgnoreCase(word, "true")) return {Spelling::kBool, 1};
  if (absl::EqualsIgnoreCase(word, "false")) return {Spelling::kBool, 0};
  for (const char* null :
       {"NA", "N/A", "#N/A", "<NA>", "NULL", "None", "\\N"}) {
    if (absl::EqualsIgnoreCase(word, null)) return {Spelling::kNullWord};
  }
  return {Spelling::kText};
}

}  // namespace

Spelled ReadSpelling(std::string_view text, bool decimal_comma) {
  constexpr size_t kLongestNumber = 400;
  const absl::string_view stripped =
      absl::StripAsciiWhitespace({text.data(), text.size()});
  if (stripped.empty()) return {Spelling::kBlank};
  if (stripped.size() > kLongestNumber) return {Spelling::kText};
  text = {stripped.data(), stripped.size()};
  if (text.size() > 1 && text[0] == '+' && text[1] != '-')
    text.remove_prefix(1);

  const bool negative = text[0] == '-';
  const char* const end = text.data() + text.size();
  uint64_t magnitude = 0;
  const auto [stop, error] =
      std::from_chars(text.data() + negative, end, magnitude);
  const bool is_integer = stop == end && error != std::errc::invalid_argument;
  constexpr uint64_t kTop = uint64_t{1} << 63;
  if (is_integer && error == std::errc()) {
    if (!negative || magnitude == 0)
      return {magnitude < kTop ? Spelling::kInteger : Spelling::kUnsigned,
              magnitude};
    if (magnitude <= kTop) return {Spelling::kNegative, 0 - magnitude};
  }
  double real = 0;
  if (decimal_comma ? ReadRealWithComma(text, real) : ReadReal(text, real))
    return {is_integer ? Spelling::kHuge : Spelling::kFloat, 0, real};
  return !is_integer && IsOtherNotation(text)
             ? Spelled{Spelling::kOtherNotation}
             : ReadWord(stripped);
}

}  // namespace isofeed::internal
