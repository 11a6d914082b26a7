#include "src/store/decompress.h"

#include <algorithm>
#include <string>

#include "absl/strings/match.h"
#include "src/base/interrupt.h"
#include "src/base/status.h"

namespace isofeed::internal {

namespace {

const char* NameOf(Compression compression) {
  return compression == Compression::kZstd ? "zstd"
         : compression == Compression::kXz ? "xz"
                                           : "compressed";
}

}  // namespace

std::optional<Compression> GuessCompression(std::string_view head) {
  if (head.starts_with("\x1F\x8B\x08")) return Compression::kGzip;
  if (head.starts_with("\xFD\x37zXZ")) return Compression::kXz;
  // pzstd starts its files with a skippable frame, which has 16 marks.
  if (head.starts_with("\x28\xB5\x2F\xFD") ||
      (head.size() >= 8 && LoadLittle<uint32_t>(head.data()) >> 4 == 0x184D2A5))
    return Compression::kZstd;
  if (head.size() < 2) return std::nullopt;
  const uint16_t header = __builtin_bswap16(LoadLittle<uint16_t>(head.data()));
  if ((header & 0x8F20) == 0x0800 && header % 31 == 0)
    return Compression::kZlib;
  return std::nullopt;
}

std::string_view WithoutCompression(std::string_view name) {
  for (const absl::string_view extension :
       {".gz", ".gzip", ".zlib", ".zz", ".zst", ".zstd", ".xz"}) {
    if (absl::EndsWithIgnoreCase({name.data(), name.size()}, extension))
      return name.substr(0, name.size() - extension.size());
  }
  return name;
}

std::optional<TrialExpansion> TryExpanding(std::string_view start,
                                           Compression compression,
                                           uint64_t enough) {
  const auto decompressor = Decompressor::Create(compression);
  std::string room(4096, '\0');
  uint64_t bytes = 0;
  for (bool full = false; (full || !start.empty()) && bytes < enough;) {
    const auto step = decompressor->Step(start, room);
    if (!step.ok()) return std::nullopt;
    bytes += step->size();
    full = step->size() == room.size();
  }
  if (bytes == 0 && !decompressor->ended()) return std::nullopt;
  return TrialExpansion{bytes, decompressor->ended()};
}

absl::Status Decompress(const File& file, const CompressedRange& range,
                        uint64_t limit, Progress& progress,
                        const ByteSink& sink) {
  constexpr uint64_t kBlockBytes = 256 << 10;
  if (limit == 0)
    limit = SaturatingSum(256 << 20, SaturatingProduct(range.size, 200));
  const auto decompressor = Decompressor::Create(range.compression);
  std::string room(
      std::min(kBlockBytes, 1024 + SaturatingProduct(range.size, 8) / 2), '\0');
  uint64_t expanded = 0;
  for (uint64_t done = 0; done < range.size; done += kBlockBytes) {
    ISOFEED_ASSIGN_OR_RETURN(
        const std::string block,
        file.Read(range.offset + done, std::min(kBlockBytes, range.size - done),
                  "compressed data"));
    std::string_view input = block;
    for (bool full = false; full || !input.empty();) {
      const auto step = decompressor->Step(input, room);
      if (absl::IsDataLoss(step.status())) {
        return Damaged(file.name(), ": its ", NameOf(range.compression),
                       " data is damaged near offset ",
                       range.offset + done + block.size() - input.size(), " (",
                       step.status().message(), "); copy or write it again");
      }
      ISOFEED_RETURN_IF_ERROR(At(step.status(), file.name()));
      expanded += step->size();
      if (expanded > limit) {
        return Refused(
            file.name(), ": expands to more than the limit of ", limit,
            " bytes; if that is right, raise io.max_decompressed_bytes");
      }
      ISOFEED_RETURN_IF_ERROR(sink(*step));
      full = step->size() == room.size();
      // One block of input can stand for gigabytes.
      if (expanded > kBlockBytes) ISOFEED_RETURN_IF_ERROR(CheckInterrupt());
    }
    progress.Advance(block.size());
  }
  if (decompressor->ended()) return absl::OkStatus();
  return Damaged(file.name(), ": is truncated: its ", NameOf(range.compression),
                 " data stops at offset ", range.offset + range.size,
                 " with no end; copy or write it again");
}

}  // namespace isofeed::internal
