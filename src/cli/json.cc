#include "src/cli/json.h"

#include <cstdint>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "src/base/utf8_character.h"

namespace isofeed::cli {

std::string JsonString(std::string_view text) {
  std::string json = "\"";
  while (!text.empty()) {
    const auto lead = static_cast<uint8_t>(text[0]);
    const size_t size = internal::Utf8CharacterBytes(text);
    const bool escape = size == 0 || lead < ' ' || lead == '"' || lead == '\\';
    json += escape ? absl::StrFormat("\\u%04x", lead)
                   : std::string(text.substr(0, size));
    text.remove_prefix(escape ? 1 : size);
  }
  return json + '"';
}

std::string JsonStrings(const std::vector<std::string>& texts) {
  return absl::StrJoin(texts, ", ",
                       [](std::string* out, const std::string& text) {
                         *out += JsonString(text);
                       });
}

}  // namespace isofeed::cli
