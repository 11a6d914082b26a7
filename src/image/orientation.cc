#include "src/image/orientation.h"

#include <bit>
#include <cstdint>
#include <iterator>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"

namespace isofeed::internal::image {

namespace {

// EXIF data, which is laid out as a TIFF file.
class TiffReader {
 public:
  explicit TiffReader(absl::string_view bytes) : bytes_(bytes) {}

  // The value of a tag in the first directory, or 0 if it is no whole number.
  std::optional<uint64_t> Find(uint64_t tag) const {
    constexpr uint64_t kTiffMagic = 42;
    constexpr uint64_t kEntryBytes = 12;
    if (!(absl::StartsWith(bytes_, "II") || absl::StartsWith(bytes_, "MM")) ||
        Read(2, 2) != kTiffMagic)
      return std::nullopt;
    const uint64_t directory = Read(4, 4);
    std::optional<uint64_t> found;
    for (uint64_t i = 0; i < Read(directory, 2); ++i) {
      const uint64_t entry = directory + 2 + i * kEntryBytes;
      if (entry + kEntryBytes > bytes_.size()) break;
      if (Read(entry, 2) != tag) continue;
      if (const auto value = FirstValue(entry)) found = value;
    }
    return found;
  }

 private:
  // Empty if the entry has no value that can be read.
  std::optional<uint64_t> FirstValue(uint64_t entry) const {
    enum Type : uint8_t {
      kByte = 1,
      kText = 2,
      kRatio = 5,
      kOpaque = 7,
      kSignedRatio = 10,
      kFloat = 11,
      kDouble = 12
    };
    constexpr int kBytesOfType[] = {0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8};
    const uint64_t type = Read(entry + 2, 2);
    const int width = type < std::size(kBytesOfType) ? kBytesOfType[type] : 0;
    const uint64_t size = width * Read(entry + 4, 4);
    const uint64_t at = size <= 4 ? entry + 8 : Read(entry + 8, 4);
    if (size == 0 || at + size > bytes_.size()) return std::nullopt;
    switch (type) {
      case kByte:  // Pillow takes these for strings.
      case kText:
      case kOpaque:
        return 0;
      case kRatio:
      case kSignedRatio:
        return Read(at + 4, 4) == 0
                   ? 0
                   : Whole(static_cast<double>(Read(at, 4)) / Read(at + 4, 4));
      case kFloat:
        return Whole(std::bit_cast<float>(static_cast<uint32_t>(Read(at, 4))));
      case kDouble:
        return Whole(std::bit_cast<double>(Read(at, 8)));
      default:
        return Read(at, width);
    }
  }

  static uint64_t Whole(double value) {
    const uint64_t whole =
        value >= 0 && value < 0x1p32 ? static_cast<uint64_t>(value) : 0;
    return static_cast<double>(whole) == value ? whole : 0;
  }

  // Reads 0 beyond the end.
  uint64_t Read(uint64_t at, int width) const {
    uint64_t value = 0;
    if (at + width > bytes_.size()) return value;
    const bool big_endian = bytes_[0] == 'M';
    for (int i = 0; i < width; ++i) {
      value = value << 8 | static_cast<uint8_t>(
                               bytes_[at + (big_endian ? i : width - 1 - i)]);
    }
    return value;
  }

  absl::string_view bytes_;
};

// Like Pillow, this takes the first digit that follows the name, whether as an
// attribute or as an element, and does not parse the XML.
uint64_t XmpOrientation(absl::string_view xmp) {
  constexpr absl::string_view kName = "tiff:Orientation";
  for (size_t at; (at = xmp.find(kName)) != absl::string_view::npos;) {
    xmp.remove_prefix(at + kName.size());
    if ((absl::ConsumePrefix(&xmp, "=\"") || absl::ConsumePrefix(&xmp, ">")) &&
        !xmp.empty() && absl::ascii_isdigit(xmp[0]))
      return xmp[0] - '0';
  }
  return 1;
}

}  // namespace

int OrientationOf(absl::string_view exif, absl::string_view xmp) {
  constexpr uint64_t kOrientationTag = 0x112;
  while (absl::ConsumePrefix(&exif, kExifPrefix)) {
  }
  const std::optional<uint64_t> tag = TiffReader(exif).Find(kOrientationTag);
  const uint64_t value = tag ? *tag : XmpOrientation(xmp);
  return value >= 1 && value <= 8 ? static_cast<int>(value) : 1;
}

}  // namespace isofeed::internal::image
