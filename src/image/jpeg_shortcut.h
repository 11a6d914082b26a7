#ifndef ISOFEED_SRC_IMAGE_JPEG_SHORTCUT_H_
#define ISOFEED_SRC_IMAGE_JPEG_SHORTCUT_H_

#include "src/image/decoder_types.h"
#include "src/image/jpeg_scan.h"
#include "src/image/libjpeg.h"

namespace isofeed::internal::image {

HuffmanSpec SpecOf(const JHUFF_TBL& table);

// Puts a JpegScan in the place of libjpeg-turbo's Huffman decoder, for one
// image. It changes only the speed: where it gives up, the caller starts again
// without it, so libjpeg-turbo alone judges damaged data.
class JpegShortcut {
 public:
  explicit JpegShortcut(DecodeMemory& memory) : memory_(memory) {}

  // Given the header. Always false where libjpeg-turbo came without jpegint.h.
  static bool Suits(const jpeg_decompress_struct& info);

  // Call it once decompression has started, which checks the tables, and has
  // been cropped to these columns. It gives up through the error handler.
  void Install(jpeg_decompress_struct& info, JDIMENSION left, JDIMENSION width);

 private:
  // Reads the blocks of one MCU, or passes over them if `blocks` is null.
  static boolean ReadMcu(j_decompress_ptr info, JBLOCKROW* blocks);

  const HuffmanTable* Table(int slot, const JHUFF_TBL& source);

  // It replaces the data source, so that ReadMcu can find this object.
  struct Hook {
    jpeg_source_mgr base;
    JpegShortcut* self;
  };

  DecodeMemory& memory_;
  Hook hook_ = {};
  JpegScan scan_;
  JpegScan::Component components_[MAX_COMPS_IN_SCAN] = {};
  // Of MCUs: the next one, and the range that the crop needs.
  JDIMENSION column_ = 0;
  JDIMENSION begin_ = 0;
  JDIMENSION end_ = 0;
};

}  // namespace isofeed::internal::image

#endif  // ISOFEED_SRC_IMAGE_JPEG_SHORTCUT_H_
