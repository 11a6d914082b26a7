#include "src/image/decode.h"

#include <algorithm>
#include <string>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "src/base/status.h"
#include "src/image/bmp_decoder.h"
#include "src/image/color.h"
#include "src/image/gif_decoder.h"
#include "src/image/jpeg_decoder.h"
#include "src/image/png_decoder.h"
#include "src/image/webp_decoder.h"

namespace isofeed::internal::image {

namespace {

// For the decoders that give only RGB. It works in their own buffer.
absl::StatusOr<Pixels> GrayIfAsked(absl::StatusOr<Pixels> pixels,
                                   const ImageOptions& options) {
  if (!pixels.ok() || !options.grayscale) return pixels;
  for (int y = 0; y < pixels->size.height; ++y)
    RgbToGray(pixels->row(y), pixels->size.width,
              const_cast<uint8_t*>(pixels->row(y)));
  pixels->channels = 1;
  return pixels;
}

std::string OtherImageFormat(absl::string_view start) {
  if (absl::StartsWith(start, "II*") ||
      absl::StartsWith(start, absl::string_view("MM\0*", 4)))
    return "TIFF, which isofeed does not read";
  if (absl::StartsWith(start, "P5") || absl::StartsWith(start, "P6"))
    return "PGM or PPM, which isofeed does not read";
  if (absl::StrContains(start, "ftyp"))
    return "AVIF, HEIC or a video, which isofeed does not read";
  return "not JPEG, PNG, WebP, GIF or BMP";
}

}  // namespace

absl::Status CheckSize(ImageSize size, const ImageOptions& options) {
  if (std::max(size.height, size.width) > kMaxSide) {
    return Damaged("the image is ", Describe(size),
                   ", but a side can be at most ", kMaxSide, "; shrink it");
  }
  if (Area(size) > options.max_pixels) {
    return Damaged("the image is ", Describe(size),
                   ", which is more than max_pixels (", options.max_pixels,
                   "); raise that, or shrink the image");
  }
  return absl::OkStatus();
}

absl::StatusOr<Pixels> Decode(Encoded bytes, const ImageOptions& options,
                              ChooseBox choose, DecodeMemory& memory) {
  const auto check_and_choose =
      [&](const Header& header) -> absl::StatusOr<Box> {
    ISOFEED_RETURN_IF_ERROR(CheckSize(header.size, options));
    return choose(header);
  };
  if (bytes.empty()) {
    return Damaged(
        "there is no image, as when a sample in a tar lacks this member or a "
        "file is empty; leave such records out with a filter that asks for a "
        "length of at least 1 in this feature, before the image stage");
  }
  const absl::string_view start(reinterpret_cast<const char*>(bytes.data()),
                                std::min<size_t>(bytes.size(), 12));
  if (absl::StartsWith(start, "\xFF\xD8\xFF"))
    return DecodeJpeg(bytes, options, check_and_choose, memory);
  if (absl::StartsWith(start, "\x89PNG\r\n\x1A\n"))
    return DecodePng(bytes, options, check_and_choose, memory.pixels);
  if (absl::StartsWith(start, "RIFF") && start.find("WEBP") == 8)
    return GrayIfAsked(
        DecodeWebp(bytes, options, check_and_choose, memory.pixels), options);
  if (absl::StartsWith(start, "GIF87a") || absl::StartsWith(start, "GIF89a"))
    return GrayIfAsked(DecodeGif(bytes, check_and_choose, memory.pixels),
                       options);
  if (absl::StartsWith(start, "BM"))
    return GrayIfAsked(DecodeBmp(bytes, check_and_choose, memory.pixels),
                       options);
  return Damaged("the image is ", OtherImageFormat(start), ": it has ",
                 bytes.size(), " bytes and starts with \"",
                 absl::CHexEscape(start), "\"; convert or remove it");
}

}  // namespace isofeed::internal::image
