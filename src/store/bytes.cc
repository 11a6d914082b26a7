#include "src/store/bytes.h"

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace isofeed::internal {

std::string QuoteBytes(std::string_view text) {
  constexpr size_t kShown = 120;
  const std::string shown(text.substr(0, kShown));
  return absl::StrCat(
      "\"",
      IsUtf8(shown) ? absl::Utf8SafeCHexEscape(shown) : absl::CHexEscape(shown),
      text.size() > kShown ? "...\"" : "\"");
}

bool IsUtf8(std::string_view text) {
  constexpr uint32_t kSmallest[] = {0, 0, 0x80, 0x800, 0x10000};
  for (size_t i = 0; i < text.size();) {
    const auto lead = static_cast<uint8_t>(text[i++]);
    const int length = std::countl_one(lead);
    if (length == 0) continue;
    if (length == 1 || length > 4) return false;
    uint32_t code = lead & (0x7F >> length);
    for (int k = 1; k < length; ++k, ++i) {
      if (i == text.size() || (text[i] & 0xC0) != 0x80) return false;
      code = code << 6 | (text[i] & 0x3F);
    }
    if (code < kSmallest[length] || code > 0x10FFFF || code >> 11 == 0x1B)
      return false;
  }
  return true;
}

}  // namespace isofeed::internal
