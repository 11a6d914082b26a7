#ifndef ISOFEED_SRC_FORMATS_COMMON_SPELLED_NUMBER_H_
#define ISOFEED_SRC_FORMATS_COMMON_SPELLED_NUMBER_H_

// Numbers that a file spells as text, on their way into a cell.

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <variant>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "src/formats/common/cell_rule.h"

namespace isofeed::internal {

// An integer is a uint64_t only if no int64_t holds it.
using SpelledNumber = std::variant<int64_t, uint64_t, double>;

// Fails if the functions below cannot convert numbers to the feature's dtype.
absl::Status CheckTakesSpelledNumbers(const Feature& feature);

// Fills a cell with the numbers. If the dtype cannot hold one of them exactly,
// the error is Damaged(), except that FLOAT32 rounds.
absl::Status PutSpelledNumbers(const CellRule& rule,
                               absl::Span<const SpelledNumber> numbers,
                               size_t row, size_t feature, RowSink& sink);

// Fills a cell, by the rules of PutSpelledNumbers, from text that spells one
// number with any white space around it.
absl::Status PutNumberInText(const CellRule& rule, std::string_view text,
                             size_t row, size_t feature, RowSink& sink);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_COMMON_SPELLED_NUMBER_H_
