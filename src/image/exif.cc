#include "src/image/exif.h"

namespace isofeed::internal::image {

int ExifOrientation(absl::Span<const uint8_t> tiff) {
  constexpr uint32_t kTiffMagic = 42;
  constexpr uint32_t kOrientationTag = 0x112;
  constexpr uint32_t kShort = 3;
  constexpr uint32_t kLong = 4;
  constexpr uint64_t kEntryBytes = 12;

  if (tiff.size() < 8 || tiff[0] != tiff[1] ||
      (tiff[0] != 'I' && tiff[0] != 'M'))
    return 1;
  const bool big_endian = tiff[0] == 'M';
  // Reads 0 beyond the end.
  const auto read = [&](uint64_t at, int bytes) {
    uint32_t value = 0;
    if (at + bytes > tiff.size()) return value;
    for (int i = 0; i < bytes; ++i)
      value = value << 8 | tiff[at + (big_endian ? i : bytes - 1 - i)];
    return value;
  };
  if (read(2, 2) != kTiffMagic) return 1;

  const uint64_t directory = read(4, 4);
  const uint32_t entries = read(directory, 2);
  for (uint32_t i = 0; i < entries; ++i) {
    const uint64_t entry = directory + 2 + i * kEntryBytes;
    if (read(entry, 2) != kOrientationTag) continue;
    const uint32_t type = read(entry + 2, 2);
    if (type != kShort && type != kLong) return 1;
    const uint32_t value = read(entry + 8, type == kShort ? 2 : 4);
    return value >= 1 && value <= 8 ? static_cast<int>(value) : 1;
  }
  return 1;
}

}  // namespace isofeed::internal::image
