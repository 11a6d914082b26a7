#ifndef ISOFEED_SRC_IMAGE_JPEG_DECODER_H_
#define ISOFEED_SRC_IMAGE_JPEG_DECODER_H_

#include <array>
#include <cstdint>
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

// The header of a grey or YCbCr JPEG that has one sequential scan, and whose
// chroma components have one block in each MCU.
struct SequentialJpeg {
  Header header;
  // 1 or 3.
  int components;
  // The blocks of luma in an MCU.
  int down, across;
  // In MCUs, or 0 if there are no restart marks.
  int restart_interval;
  // For each component. Nothing in them has been checked.
  std::array<std::array<uint16_t, 64>, 3> quantizers;
  std::array<HuffmanSpec, 3> dc_tables, ac_tables;
  // The rest of the file, from the start of the Huffman data.
  Encoded scan;
};

// Empty for any other file, and if DecodeJpeg would refuse the header.
std::optional<SequentialJpeg> ReadSequentialJpeg(Encoded bytes,
                                                 bool with_orientation);

}  // namespace isofeed::internal::image

#endif  // ISOFEED_SRC_IMAGE_JPEG_DECODER_H_
