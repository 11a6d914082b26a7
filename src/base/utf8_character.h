#ifndef ISOFEED_SRC_BASE_UTF8_CHARACTER_H_
#define ISOFEED_SRC_BASE_UTF8_CHARACTER_H_

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace isofeed::internal {

// The bytes of the UTF-8 character that starts `text`, or 0 if there is none.
inline size_t Utf8CharacterBytes(std::string_view text) {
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

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_BASE_UTF8_CHARACTER_H_
