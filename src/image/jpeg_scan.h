#ifndef ISOFEED_SRC_IMAGE_JPEG_SCAN_H_
#define ISOFEED_SRC_IMAGE_JPEG_SCAN_H_

#include <cstdint>

#include "absl/types/span.h"
#include "src/image/huffman_table.h"
#include "src/image/pixels.h"

namespace isofeed::internal::image {

// Reads the blocks of a sequential JPEG scan that has no restart markers.
//
// A crop cannot be reached without reading every block before it, which is most
// of the time that libjpeg-turbo takes. This passes over such blocks several
// symbols at a time. It reads sound data only, and gives up on anything else.
class JpegScan {
 public:
  struct Component {
    const HuffmanTable* dc_table;
    const HuffmanTable* ac_table;
    // The first coefficient of its last block, which the next one adds to.
    int16_t dc;
  };

  struct Block {
    Component* component;
    // 64 zeros that get the coefficients, row by row. Null to pass over them.
    int16_t* coefficients;
  };

  static constexpr int kMaxBlocks = 10;

  // `bytes` starts after the scan's header. The data is copied into `buffer`.
  void Start(absl::Span<const uint8_t> bytes, Buffer& buffer);

  // Reads up to kMaxBlocks blocks. After false, it must not be called again.
  bool Read(absl::Span<const Block> blocks);

 private:
  const uint8_t* data_ = nullptr;
  // In bits.
  uint64_t position_ = 0;
  uint64_t size_ = 0;
};

}  // namespace isofeed::internal::image

#endif  // ISOFEED_SRC_IMAGE_JPEG_SCAN_H_
