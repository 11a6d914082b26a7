#include "src/transforms/audio_header.h"

#include <algorithm>
#include <cstddef>

#include "src/base/status.h"
#include "src/store/bytes.h"

namespace isofeed::internal {
namespace {

using HeaderOrNone = absl::StatusOr<std::optional<AudioHeader>>;

// The codes of a WAV file's "fmt " chunk.
enum WavEncoding : uint16_t {
  kWavIntegers = 1,
  kWavMicrosoftAdpcm = 2,
  kWavFloats = 3,
  kWavALaw = 6,
  kWavMuLaw = 7,
  kWavImaAdpcm = 0x11,
  kWavGsm = 0x31,
  kWavExtensible = 0xFFFE,
};

// A program that writes to a pipe cannot go back to fill in the size. These are
// what FFmpeg, SoX, arecord and others put there. SoX rounds its own down to a
// whole number of frames.
bool MeansUpToTheEnd(uint64_t bytes, uint64_t frame_bytes) {
  constexpr uint64_t kOfSox = 0x7FFFF000;
  return bytes == 0xFFFFFFFF || bytes == 0x7FFFFFFF || bytes == 0x80000000 ||
         (bytes <= kOfSox &&
          kOfSox - bytes < std::max<uint64_t>(frame_bytes, 1));
}

class AudioHeaderReader {
 public:
  AudioHeaderReader(std::string_view head, uint64_t size)
      : head_(head), size_(size) {}

  HeaderOrNone Read() {
    constexpr size_t kId3Bytes = 10;
    if (head_.starts_with("ID3") && Holds(kId3Bytes)) {
      uint64_t bytes = 0;
      for (size_t at = 6; at < kId3Bytes; ++at)
        bytes = bytes << 7 | (Number(at, 1) & 0x7F);
      header_.start = kId3Bytes + bytes;
      if (!Holds(header_.start + 12)) return EndsEarly();
      head_.remove_prefix(header_.start);
      size_ -= header_.start;
    }
    big_endian_ = head_.starts_with("fLaC") || head_.starts_with("RIFX");
    if (head_.starts_with("fLaC")) return ReadFlac();
    if ((head_.starts_with("RIFF") || head_.starts_with("RIFX") ||
         head_.starts_with("RF64")) &&
        (!Holds(12) || head_.substr(8, 4) == "WAVE"))
      return ReadWav();
    return Damaged("the clip is ", OtherFormat(),
                   "; convert it to WAV or FLAC, or decode it in a map");
  }

 private:
  bool Holds(uint64_t bytes) const { return bytes <= head_.size(); }

  uint64_t Number(size_t at, int width) const {
    uint64_t value = 0;
    for (int i = 0; i < width; ++i)
      value = value << 8 | static_cast<uint8_t>(
                               head_[at + (big_endian_ ? i : width - 1 - i)]);
    return value;
  }

  HeaderOrNone EndsEarly() const {
    if (head_.size() < size_) return std::nullopt;
    return Damaged(
        "the clip is truncated or damaged: it ends before its samples begin; "
        "copy or write it again");
  }

  std::string OtherFormat() const {
    if (head_.starts_with("OggS")) return "Ogg, such as Vorbis or Opus";
    if (head_.starts_with("FORM")) return "AIFF";
    if (head_.starts_with("NIST_1A")) return "NIST SPHERE";
    if (Holds(8) && head_.substr(4, 4) == "ftyp") return "MP4";
    if (Holds(2) && Number(0, 1) == 0xFF && Number(1, 1) >= 0xE0)
      return "MP3 or AAC";
    return absl::StrCat("neither WAV nor FLAC: it starts with ",
                        QuoteBytes(head_.substr(0, 12)));
  }

  // The first block is always STREAMINFO.
  HeaderOrNone ReadFlac() {
    if (!Holds(42)) return EndsEarly();
    if ((Number(4, 1) & 0x7F) != 0)
      return Damaged("the FLAC header is damaged; copy or write it again");
    const uint64_t fields = Number(18, 8);
    if (const uint64_t bits = (fields >> 36 & 31) + 1;
        bits != 8 && bits != 16 && bits != 24)
      return Damaged("the FLAC file has ", bits,
                     " bits a sample, and only 8, 16 and 24 are read; convert "
                     "it to WAV");
    header_.sample_rate = fields >> 44;
    header_.channels = (fields >> 41 & 7) + 1;
    if (const uint64_t frames = fields & 0xFFFFFFFFF; frames != 0)
      header_.frames = frames;
    return header_;
  }

  HeaderOrNone ReadWav() {
    std::optional<uint64_t> large_size;
    for (uint64_t at = 12; Holds(at + 8);) {
      const std::string_view name = head_.substr(at, 4);
      const uint64_t bytes = Number(at + 4, 4);
      at += 8;
      if (name == "data") return WithData(at, large_size.value_or(bytes));
      if (!Holds(at + bytes)) break;
      if (name == "ds64" && bytes >= 16 && head_.starts_with("RF64"))
        large_size = Number(at + 8, 8);
      if (name == "fmt " && bytes >= 16 && header_.channels == 0)
        ISOFEED_RETURN_IF_ERROR(ReadWavFormat(at, bytes));
      at += bytes + bytes % 2;
    }
    return EndsEarly();
  }

  absl::Status ReadWavFormat(uint64_t at, uint64_t bytes) {
    uint64_t encoding = Number(at, 2);
    if (encoding == kWavExtensible && bytes >= 40)
      encoding = Number(at + 24, 4);
    header_.channels = Number(at + 2, 2);
    header_.sample_rate = Number(at + 4, 4);
    header_.holds_floats = encoding == kWavFloats;
    switch (encoding) {
      case kWavIntegers:
      case kWavFloats:
        frame_bytes_ = header_.channels * ((Number(at + 14, 2) + 7) / 8);
        return absl::OkStatus();
      case kWavALaw:
      case kWavMuLaw:
        frame_bytes_ = header_.channels;
        return absl::OkStatus();
      case kWavMicrosoftAdpcm:
      case kWavImaAdpcm:
      case kWavGsm:
        return absl::OkStatus();
      default:
        return Damaged("the WAV file has the encoding 0x", absl::Hex(encoding),
                       ", which isofeed does not read; convert it to PCM");
    }
  }

  HeaderOrNone WithData(uint64_t at, uint64_t bytes) {
    if (header_.channels == 0)
      return Damaged(
          "the WAV file gives no channels before its samples; copy or write it "
          "again");
    const uint64_t present = size_ - at;
    if (MeansUpToTheEnd(bytes, frame_bytes_)) bytes = present;
    if (bytes > present)
      return Damaged("the WAV file is truncated: its header promises ", bytes,
                     " bytes of samples, but ", present,
                     " follow; copy or write it again");
    // Its header ends the file here, and so what follows is no other chunk.
    if (bytes == 0 && present > 0 && Number(4, 4) + 8 <= at)
      return Damaged(
          "the WAV file was never finished: its header promises no "
          "samples, but ",
          present, " bytes follow; write it again");
    if (frame_bytes_ != 0) header_.frames = bytes / frame_bytes_;
    return header_;
  }

  std::string_view head_;
  uint64_t size_;
  bool big_endian_ = false;
  // 0 for an encoding that works in blocks.
  uint64_t frame_bytes_ = 0;
  AudioHeader header_;
};

}  // namespace

HeaderOrNone ReadAudioHeader(std::string_view head, uint64_t size) {
  if (size == 0)
    return Damaged(
        "there is no clip, as when a sample in a tar lacks this member or a "
        "file is empty; leave such records out with a filter that asks for a "
        "length of at least 1 in this feature, before the audio stage");
  return AudioHeaderReader(head, size).Read();
}

}  // namespace isofeed::internal
