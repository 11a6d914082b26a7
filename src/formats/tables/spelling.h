#ifndef ISOFEED_SRC_FORMATS_TABLES_SPELLING_H_
#define ISOFEED_SRC_FORMATS_TABLES_SPELLING_H_

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace isofeed::internal {

// What the text of a cell spells. CSV's derived files store these numbers.
enum class Spelling {
  kBlank,
  kNullWord,  // Such as NA or NULL.
  kBool,
  kInteger,   // From 0 to 2^63 - 1.
  kNegative,  // An integer from -2^63 to -1.
  kUnsigned,  // An integer from 2^63 to 2^64 - 1.
  kHuge,      // Any other integer, which a float would round.
  kFloat,
  // A number with the other decimal mark, or with marks between its thousands.
  kOtherNotation,
  kText,
  kNotUtf8,  // Only a CSV file's tally tells this from kText.
};
inline constexpr size_t kSpellings =
    static_cast<size_t>(Spelling::kNotUtf8) + 1;

struct Spelled {
  Spelling spelling;
  // The bits of a bool, or of an integer that 64 bits hold.
  uint64_t integer = 0;
  // Of a float or a huge integer.
  double real = 0;
};

// Spaces around the text do not count.
Spelled ReadSpelling(std::string_view text, bool decimal_comma);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_TABLES_SPELLING_H_
