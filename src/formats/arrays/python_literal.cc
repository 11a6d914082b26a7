#include "src/formats/arrays/python_literal.h"

#include <algorithm>
#include <charconv>

#include "absl/strings/escaping.h"

namespace isofeed::internal {

namespace {

class PythonParser {
 public:
  explicit PythonParser(std::string_view text) : rest_(text) {}

  bool Parse(PythonLiteral& out, int depth) {
    constexpr int kMaxDepth = 32;
    using Kind = PythonLiteral::Kind;
    if (depth > kMaxDepth) return false;
    if (Take("{")) return Items(out, Kind::kDict, "}", depth);
    if (Take("[")) return Items(out, Kind::kSequence, "]", depth);
    if (Take("(")) return Items(out, Kind::kSequence, ")", depth);
    if (const bool truth = Take("True"); truth || Take("False")) {
      out.kind = Kind::kBool;
      out.number = truth ? 1 : 0;
      return true;
    }
    Take("u");  // Python 2 marks Unicode strings so, and long integers with L.
    if (Take("'")) return String(out, '\'');
    if (Take("\"")) return String(out, '"');
    out.kind = Kind::kInteger;
    const auto [end, error] =
        std::from_chars(rest_.data(), rest_.data() + rest_.size(), out.number);
    rest_.remove_prefix(end - rest_.data());
    Take("L");
    return error == std::errc() && out.number >= 0;
  }

  bool AtEnd() { return Take("") && rest_.empty(); }

 private:
  bool Take(std::string_view token) {
    rest_.remove_prefix(
        std::min(rest_.size(), rest_.find_first_not_of(" \t\r\n")));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  bool Items(PythonLiteral& out, PythonLiteral::Kind kind,
             std::string_view close, int depth) {
    out.kind = kind;
    while (!Take(close)) {
      if (!Parse(out.items.emplace_back(), depth + 1)) return false;
      if (kind == PythonLiteral::Kind::kDict &&
          !(Take(":") && Parse(out.items.emplace_back(), depth + 1))) {
        return false;
      }
      if (!Take(",")) return Take(close);
    }
    return true;
  }

  bool String(PythonLiteral& out, char quote) {
    size_t end = 0;
    while (end < rest_.size() && rest_[end] != quote)
      end += rest_[end] == '\\' ? 2 : 1;
    if (end >= rest_.size()) return false;
    const std::string escaped(rest_.substr(0, end));
    rest_.remove_prefix(end + 1);
    return absl::CUnescape(escaped, &out.text);
  }

  std::string_view rest_;
};

}  // namespace

const PythonLiteral* PythonLiteral::Find(std::string_view key) const {
  for (size_t i = 0; kind == Kind::kDict && i < items.size(); i += 2) {
    if (items[i].text == key) return &items[i + 1];
  }
  return nullptr;
}

std::optional<PythonLiteral> ParsePythonLiteral(std::string_view text) {
  PythonParser parser(text);
  PythonLiteral literal;
  if (!parser.Parse(literal, 0) || !parser.AtEnd()) return std::nullopt;
  return literal;
}

}  // namespace isofeed::internal
