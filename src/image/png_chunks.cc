#include "src/image/png_chunks.h"

#include <png.h>
#include <zlib.h>

#include <algorithm>
#include <new>
#include <optional>
#include <string>

#include "absl/strings/ascii.h"
#include "src/base/status.h"
#include "src/image/orientation.h"

namespace isofeed::internal::image {

namespace {

// What follows the first `count` separators, or nothing if there are fewer.
absl::string_view AfterSeparators(absl::string_view text, char separator,
                                  int count) {
  for (; count > 0; --count) {
    const size_t at = text.find(separator);
    if (at == absl::string_view::npos) return {};
    text.remove_prefix(at + 1);
  }
  return text;
}

// Gives nothing for damaged data. Text could inflate without end, so this stops
// at the size beyond which Pillow refuses the file.
std::string InflateText(absl::string_view compressed) {
  constexpr size_t kMostBytes = size_t{1} << 20;
  constexpr size_t kPieceBytes = 8192;
  std::string text;
  text.reserve(kMostBytes);
  z_stream stream = {};
  stream.next_in =
      reinterpret_cast<Bytef*>(const_cast<char*>(compressed.data()));
  stream.avail_in = compressed.size();
  int result = inflateInit(&stream);
  while (result == Z_OK && text.size() + kPieceBytes <= kMostBytes) {
    text.resize(text.size() + kPieceBytes);
    stream.next_out = reinterpret_cast<Bytef*>(&text[stream.total_out]);
    stream.avail_out = text.size() - stream.total_out;
    result = inflate(&stream, Z_NO_FLUSH);
  }
  text.resize(result == Z_DATA_ERROR ? 0 : stream.total_out);
  inflateEnd(&stream);
  if (result == Z_MEM_ERROR) throw std::bad_alloc();
  return text;
}

// ImageMagick's text for a profile: three lines of heading, and then hex.
std::string FromRawProfile(absl::string_view text) {
  std::string hex(AfterSeparators(text, '\n', 3));
  std::erase_if(hex, absl::ascii_isspace);
  if (hex.size() % 2 != 0 ||
      !std::all_of(hex.begin(), hex.end(), absl::ascii_isxdigit))
    return {};
  std::string bytes(hex.size() / 2, 0);
  const auto value = [](char digit) {
    return digit <= '9' ? digit - '0' : absl::ascii_tolower(digit) - 'a' + 10;
  };
  for (size_t i = 0; i < bytes.size(); ++i)
    bytes[i] =
        static_cast<char>(value(hex[2 * i]) * 16 + value(hex[2 * i + 1]));
  return bytes;
}

// The chunks in which Pillow looks for an orientation. Of each kind, the last
// one counts.
class PngMetadata {
 public:
  // Returns whether the chunk is one of them.
  bool Add(absl::string_view type, absl::string_view data) {
    if (type == "eXIf") {
      exif_ = Text{data, false};
      return true;
    }
    const absl::string_view keyword = data.substr(0, data.find('\0'));
    const absl::string_view rest = AfterSeparators(data, '\0', 1);
    Text text;
    if (type == "tEXt") {
      text = {rest, false};
    } else if (type == "zTXt" && !rest.empty()) {
      text = {rest.substr(1), true};
    } else if (type == "iTXt" && rest.size() >= 2) {
      // A flag, a method, a language and a translated keyword come first.
      text = {AfterSeparators(rest.substr(2), '\0', 2), rest[0] != 0};
    } else {
      return false;
    }
    if (keyword == "exif") {
      exif_ = text;
    } else if (keyword == "Raw profile type exif") {
      raw_profile_ = text;
    } else if (keyword == "XML:com.adobe.xmp") {
      xmp_ = text;
    } else {
      return false;
    }
    return true;
  }

  int Orientation() const {
    return OrientationOf(
        exif_ ? exif_->Read() : FromRawProfile(raw_profile_.Read()),
        xmp_.Read());
  }

 private:
  struct Text {
    absl::string_view stored;
    bool compressed;

    std::string Read() const {
      return compressed ? InflateText(stored) : std::string(stored);
    }
  };

  std::optional<Text> exif_;
  Text raw_profile_ = {};
  Text xmp_ = {};
};

// Where the file ends inside the stored checksum, what there is must match.
bool ChecksumMatches(Encoded checked, Encoded stored) {
  png_byte computed[4];
  png_save_uint_32(computed, crc32_z(0, checked.data(), checked.size()));
  return std::equal(stored.begin(), stored.end(), computed);
}

}  // namespace

absl::StatusOr<PngChunks> CheckPngChunks(Encoded bytes, bool with_orientation) {
  constexpr size_t kSignature = 8;
  constexpr size_t kHeading = 8;  // A chunk's length and type.
  PngChunks chunks;
  PngMetadata metadata;
  for (bytes.remove_prefix(kSignature); bytes.size() >= kHeading;) {
    const size_t length = png_get_uint_32(bytes.data());
    const absl::string_view type(reinterpret_cast<const char*>(&bytes[4]), 4);
    chunks.has_end_mark = type == "IEND";
    if (chunks.has_end_mark) break;
    if (length > bytes.size() - kHeading) {
      if (type == "IDAT")
        return Damaged("the PNG is truncated: it ends inside its pixel data");
      break;
    }
    const absl::string_view data(type.data() + type.size(), length);
    const Encoded checksum = bytes.subspan(kHeading + length, 4);
    const bool critical = (type[0] & 0x20) == 0;
    if ((critical || (with_orientation && metadata.Add(type, data))) &&
        !ChecksumMatches(bytes.subspan(4, 4 + length), checksum)) {
      // This is no chunk, but padding where the end mark should be.
      if (!std::all_of(type.begin(), type.end(), absl::ascii_isalpha)) break;
      return Damaged("the PNG's ", type, " chunk fails its checksum");
    }
    if (type == "IDAT") chunks.compressed_bytes += length;
    // Later metadata belongs to the next frame of an animation.
    if (type == "fdAT") with_orientation = false;
    bytes.remove_prefix(kHeading + length + checksum.size());
  }
  chunks.orientation = metadata.Orientation();
  return chunks;
}

}  // namespace isofeed::internal::image
