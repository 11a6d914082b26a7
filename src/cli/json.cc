#include "src/cli/json.h"

#include <cstdint>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"

namespace isofeed::cli {

namespace {

// The bytes of the UTF-8 character that starts `text`, or 0 if there is none.
size_t CharacterBytes(std::string_view text) {
  const auto byte = [&](size_t i) {
    return i < text.size() ? static_cast<uint8_t>(text[i]) : 0;
  };
  const int lead = byte(0);
  if (lead < 0x80) return 1;
  const size_t size = lead < 0xC2 || lead > 0xF4 ? 0
                      : lead < 0xE0              ? 2
                      : lead < 0xF0              ? 3
                                                 : 4;
  const int lowest = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  const int highest = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  if (byte(1) < lowest || byte(1) > highest) return 0;
  for (size_t i = 2; i < size; ++i) {
    if ((byte(i) & 0xC0) != 0x80) return 0;
  }
  return size;
}

}  // namespace

std::string JsonString(std::string_view text) {
  std::string json = "\"";
  while (!text.empty()) {
    const auto lead = static_cast<uint8_t>(text[0]);
    const size_t size = CharacterBytes(text);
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
