#ifndef ISOFEED_SRC_IMAGE_DEVICE_HUFFMAN_H_
#define ISOFEED_SRC_IMAGE_DEVICE_HUFFMAN_H_

// Huffman look-ups on a window: the next 32 bits of a scan.

#include <cstdint>

#include "src/image/device/job.h"

namespace isofeed::internal::image::device {

// A code and the value that follows it, in 16 bits.
class Symbol {
 public:
  // An advance that takes any block past its last coefficient.
  static constexpr uint32_t kEndOfBlock = 96;

  ISOFEED_PORTABLE explicit Symbol(uint32_t packed) : packed_(packed) {}
  ISOFEED_PORTABLE Symbol(uint32_t code_bits, uint32_t value_bits,
                          uint32_t advance)
      : packed_((code_bits + value_bits) | value_bits << 5 | advance << 9) {}

  ISOFEED_PORTABLE uint32_t packed() const { return packed_; }
  ISOFEED_PORTABLE bool exists() const { return packed_ != 0; }
  // Of the code and the value together.
  ISOFEED_PORTABLE uint32_t bits() const { return packed_ & 31; }
  ISOFEED_PORTABLE uint32_t value_bits() const { return packed_ >> 5 & 15; }
  // How far it moves along the block's coefficients.
  ISOFEED_PORTABLE uint32_t advance() const { return packed_ >> 9; }

  // A value that starts with a 0 bit is negative.
  ISOFEED_PORTABLE int ValueIn(uint32_t window) const {
    const uint32_t mask = (1U << value_bits()) - 1;
    const uint32_t raw = BitsFrom(0, window, bits()) & mask;
    return static_cast<int>(2 * raw > mask ? raw : raw - mask);
  }

 private:
  uint32_t packed_;
};

// Searches a code for the symbol that a 16-bit pattern starts with. It does not
// exist if its code is longer than `longest`.
ISOFEED_PORTABLE Symbol SearchCode(const Code& code, bool dc, uint32_t pattern,
                                   uint32_t longest = 16) {
  if (pattern >= code.limits[longest - 1]) return Symbol(0);
  uint32_t index = 0;
  ISOFEED_UNROLL
  for (uint32_t step = 8; step > 0; step /= 2)
    index += pattern >= code.limits[index + step - 1] ? step : 0;
  const uint32_t symbol =
      code.symbols[((pattern >> (15 - index)) + code.offsets[index]) & 255];
  // No sound file has a DC difference of more than 11 bits.
  if (dc) return symbol > 11 ? Symbol(0) : Symbol(index + 1, symbol, 1);
  // The high half counts the zeros to pass, and the low half the value's bits.
  const bool ends = symbol % 16 == 0 && symbol != 0xF0;
  return {index + 1, symbol % 16, ends ? Symbol::kEndOfBlock : symbol / 16 + 1};
}

// Finds nearly any symbol in one look-up, so that the lanes of a GPU stay in
// step. Long codes come last in a canonical code, and start with many ones. So
// the patterns that start with six ones get an entry each, and the others share
// one for their first ten bits.
struct alignas(16) LookUpTable {
  static constexpr int kFirstLongPattern = 0xFC00;
  static constexpr int kShortEntries = kFirstLongPattern >> 6;
  static constexpr int kEntries = kShortEntries + 0x10000 - kFirstLongPattern;

  ISOFEED_PORTABLE void Fill(int entry, const Code& code, bool dc) {
    const bool shared = entry < kShortEntries;
    const int pattern =
        shared ? entry << 6 : entry - kShortEntries + kFirstLongPattern;
    entries[entry] = SearchCode(code, dc, pattern, shared ? 10 : 16).packed();
  }

  // If the result does not exist, SearchCode may still find one.
  ISOFEED_PORTABLE Symbol Find(uint32_t window) const {
    const auto pattern = static_cast<int>(window >> 16);
    return Symbol(entries[Max(pattern >> 6,
                              pattern - kFirstLongPattern + kShortEntries)]);
  }

  uint16_t entries[kEntries];
};

}  // namespace isofeed::internal::image::device

#endif  // ISOFEED_SRC_IMAGE_DEVICE_HUFFMAN_H_
