#ifndef ISOFEED_SRC_IMAGE_JPEG_DECODER_H_
#define ISOFEED_SRC_IMAGE_JPEG_DECODER_H_

#include <optional>

#include "src/image/decoder_types.h"

namespace isofeed::internal::image {

// Each scan of a progressive JPEG walks the whole image. Encoders write about
// ten.
inline constexpr int kMaxJpegScans = 100;

// In a smaller file, a JpegShortcut's tables could cost more than they save.
inline constexpr size_t kShortcutBytes = 8192;

// Decode, for bytes that start as a JPEG does. `choose` must limit the size.
absl::StatusOr<Pixels> DecodeJpeg(Encoded bytes, const ImageOptions& options,
                                  ChooseBox choose, DecodeMemory& memory);

// What DecodeJpeg tries first on all but small files, with a JpegShortcut.
// Empty if that does not suit the file, or if anything goes wrong.
std::optional<Pixels> DecodeJpegByShortcut(Encoded bytes, const Box& box,
                                           bool grayscale,
                                           DecodeMemory& memory);

}  // namespace isofeed::internal::image

#endif  // ISOFEED_SRC_IMAGE_JPEG_DECODER_H_
