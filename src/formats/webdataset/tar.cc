#include "src/formats/webdataset/tar.h"

#include <charconv>

#include "src/base/status.h"
#include "src/store/bytes.h"

namespace isofeed::internal {

namespace {

std::string_view UpToNul(std::string_view text) {
  return text.substr(0, text.find('\0'));
}

std::optional<uint64_t> WholeNumber(std::string_view text, int base) {
  uint64_t value = 0;
  const auto [end, error] =
      std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc() || end != text.data() + text.size())
    return std::nullopt;
  return value;
}

// Octal text, or big-endian binary after a byte of 0x80.
std::optional<uint64_t> TarNumber(std::string_view field) {
  if (field[0] == '\x80') {
    uint64_t value = 0;
    for (const char byte : field.substr(1)) {
      if (value >> 56 != 0) return std::nullopt;
      value = value << 8 | static_cast<uint8_t>(byte);
    }
    return value;
  }
  field = UpToNul(field);
  while (field.starts_with(' ')) field.remove_prefix(1);
  while (field.ends_with(' ')) field.remove_suffix(1);
  return field.empty() ? 0 : WholeNumber(field, 8);
}

template <typename Byte>
uint64_t TarChecksum(std::string_view header) {
  int32_t sum = 8 * ' ';
  for (size_t i = 0; i < kTarBlockBytes; ++i)
    sum += static_cast<Byte>(header[i]);
  for (size_t i = 148; i < 156; ++i) sum -= static_cast<Byte>(header[i]);
  return sum;
}

void CopyTarPath(std::string_view header, std::string& path) {
  path.clear();
  if (header.substr(257, 6) == std::string_view("ustar\0", 6) &&
      header[345] != '\0')
    path.append(UpToNul(header.substr(345, 155))).push_back('/');
  path += UpToNul(header.substr(0, 100));
}

bool IsZeroBlock(std::string_view block) {
  return block.substr(0, kTarBlockBytes).find_first_not_of('\0') ==
         std::string_view::npos;
}

}  // namespace

bool LooksLikeTar(std::string_view head) {
  if (head.size() < kTarBlockBytes) return false;
  const std::optional<uint64_t> stored = TarNumber(head.substr(148, 8));
  // Some old writers summed signed bytes.
  return stored > 0U && (stored == TarChecksum<uint8_t>(head) ||
                         stored == TarChecksum<int8_t>(head));
}

absl::Status TarReader::Bad(const char* why) const {
  return Damaged(file_.name(), ": the tar header at offset ", offset_, " ", why,
                 "; copy or write the file again");
}

absl::Status TarReader::ReadExtension(char type, uint64_t size,
                                      Overrides& overrides) {
  constexpr uint64_t kMaxExtensionBytes = 1 << 20;
  if (size > kMaxExtensionBytes)
    return Bad("has an extension over the limit of 1 MiB");
  std::string_view text;
  ISOFEED_RETURN_IF_ERROR(
      scanner_.Peek(offset_ + kTarBlockBytes, size, "a tar header", text));
  text = text.substr(0, size);
  if (type == 'L') {
    overrides.path = UpToNul(text);
    return absl::OkStatus();
  }
  // Each pax record is "LENGTH KEY=VALUE\n".
  while (!text.empty() && text[0] != '\0') {
    const size_t space = text.find(' ');
    const uint64_t length = WholeNumber(text.substr(0, space), 10).value_or(0);
    if (space == std::string_view::npos || length < space + 2 ||
        length > text.size())
      return Bad("has a malformed pax record");
    const std::string_view record = text.substr(space + 1, length - space - 2);
    text.remove_prefix(length);
    if (record.starts_with("path=")) overrides.path = record.substr(5);
    if (record.starts_with("GNU.sparse."))
      return Bad("is of a sparse file, which needs tar without --sparse");
    if (!record.starts_with("size=")) continue;
    overrides.size = WholeNumber(record.substr(5), 10);
    if (!overrides.size.has_value()) return Bad("has a malformed pax size");
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> TarReader::Next(TarMember& member) {
  Overrides overrides;
  member.header_offset = offset_;
  // Zero blocks end an archive, but another may have been appended.
  for (bool ended = false; !(ended && offset_ == file_.size());) {
    std::string_view header;
    ISOFEED_RETURN_IF_ERROR(scanner_.Peek(offset_, kTarBlockBytes,
                                          "a tar header or end mark", header));
    ended = IsZeroBlock(header);
    if (ended) {
      offset_ += kTarBlockBytes;
      continue;
    }
    if (!LooksLikeTar(header)) return Bad("fails its checksum");
    const char type = header[156];
    const bool regular = type == '0' || type == '\0' || type == '7';
    std::optional<uint64_t> size =
        type >= '1' && type <= '6' ? 0 : TarNumber(header.substr(124, 12));
    if (regular && overrides.size.has_value()) size = overrides.size;
    if (!size.has_value()) return Bad("has no valid size");
    if (type == 'S')
      return Bad("is of a sparse file, which needs tar without --sparse");
    member.offset = offset_ + kTarBlockBytes;
    member.size = *size;
    ISOFEED_RETURN_IF_ERROR(
        file_.CheckHolds(member.offset, member.size, "a tar member"));

    if (regular && overrides.path.has_value()) {
      member.path = *overrides.path;
    } else if (regular) {
      CopyTarPath(header, member.path);
    } else if (type == 'L' || type == 'x') {
      ISOFEED_RETURN_IF_ERROR(ReadExtension(type, member.size, overrides));
    } else if (type != 'K' && type != 'g') {
      overrides = {};
    }
    offset_ = member.offset + (member.size + kTarBlockBytes - 1) /
                                  kTarBlockBytes * kTarBlockBytes;
    if (regular) return true;
  }
  return false;
}

}  // namespace isofeed::internal
