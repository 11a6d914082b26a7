#include "src/store/braces.h"

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "src/base/status.h"
#include "src/store/bytes.h"

namespace isofeed::internal {

namespace {

constexpr uint64_t kMaxBraceNames = 1 << 20;
constexpr uint64_t kMaxBraceBytes = 256 << 20;

bool ParseRangeEnd(const std::string& text, uint64_t& value) {
  return text.size() < 19 &&
         text.find_first_not_of("0123456789") == std::string::npos &&
         absl::SimpleAtoi(text, &value);
}

// What the text between a pair of braces stands for.
absl::StatusOr<std::vector<std::string>> BraceChoices(const std::string& body) {
  using Choices = std::vector<std::string>;
  if (body.find(',') != std::string::npos)
    return Choices(absl::StrSplit(body, ','));
  const Choices ends = absl::StrSplit(body, "..");
  if (ends.size() == 1) return Choices{absl::StrCat("{", body, "}")};
  uint64_t first = 0;
  uint64_t last = 0;
  if (ends.size() != 2 || !ParseRangeEnd(ends[0], first) ||
      !ParseRangeEnd(ends[1], last) || first > last) {
    return Invalid(QuoteBytes(body),
                   " is not a rising range such as {000..127}");
  }
  if (last - first >= kMaxBraceNames) {
    return Invalid("the range ", body, " is over the limit of ", kMaxBraceNames,
                   " names; use a glob");
  }
  Choices choices;
  for (uint64_t i = first; i <= last; ++i) {
    choices.push_back(
        absl::StrFormat("%0*d", static_cast<int>(ends[0].size()), i));
  }
  return choices;
}

}  // namespace

absl::StatusOr<std::vector<std::string>> ExpandBraces(
    const std::string& pattern) {
  std::vector<std::string> names = {""};
  size_t done = 0;
  while (true) {
    const size_t open = pattern.find('{', done);
    const size_t close = pattern.find('}', open);
    if (close == std::string::npos) break;
    const std::string body = pattern.substr(open + 1, close - open - 1);
    if (body.find('{') != std::string::npos)
      return Invalid("braces cannot nest; list the paths");
    ISOFEED_ASSIGN_OR_RETURN(const std::vector<std::string> choices,
                             BraceChoices(body));
    const uint64_t count = names.size() * choices.size();
    if (count > kMaxBraceNames || count * pattern.size() > kMaxBraceBytes) {
      return Invalid("the braces give ", count,
                     " names, which is over the limit; use a glob");
    }
    const std::string between = pattern.substr(done, open - done);
    std::vector<std::string> longer;
    longer.reserve(count);
    for (const std::string& name : names) {
      for (const std::string& choice : choices)
        longer.push_back(absl::StrCat(name, between, choice));
    }
    names = std::move(longer);
    done = close + 1;
  }
  for (std::string& name : names) name.append(pattern, done);
  return names;
}

}  // namespace isofeed::internal
