#include "src/image/decode.h"

#include <algorithm>
#include <string>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "src/base/status.h"
#include "src/image/jpeg_decoder.h"
#include "src/image/png_decoder.h"

namespace isofeed::internal::image {

absl::StatusOr<Pixels> Decode(Encoded bytes, const ImageOptions& options,
                              ChooseBox choose, DecodeMemory& memory) {
  const auto check_and_choose =
      [&](const Header& header) -> absl::StatusOr<Box> {
    if (std::max(header.size.height, header.size.width) > kMaxSide) {
      return Damaged("the image is ", Describe(header.size),
                     ", but a side can be at most ", kMaxSide, "; shrink it");
    }
    if (Area(header.size) > options.max_pixels) {
      return Damaged("the image is ", Describe(header.size),
                     ", which is more than max_pixels (", options.max_pixels,
                     "); raise that, or shrink the image");
    }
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
  return Damaged("the image is neither JPEG nor PNG: it has ", bytes.size(),
                 " bytes and starts with \"", absl::CHexEscape(start),
                 "\"; convert or remove it");
}

}  // namespace isofeed::internal::image
