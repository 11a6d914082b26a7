#ifndef ISOFEED_SRC_IMAGE_HUFFMAN_TABLE_H_
#define ISOFEED_SRC_IMAGE_HUFFMAN_TABLE_H_

#include <array>
#include <cstddef>
#include <cstdint>

namespace isofeed::internal::image {

// A Huffman table of a sequential JPEG, as the file gives it.
struct HuffmanSpec {
  // How many codes have 1 to 16 bits.
  std::array<uint8_t, 16> counts = {};
  std::array<uint8_t, 256> symbols = {};

  bool operator==(const HuffmanSpec&) const = default;
};

// Look-ups on the next bits of a scan, which stand at the top of a word.
class HuffmanTable {
 public:
  // In an `advance`: the block ends here.
  static constexpr int kEndOfBlock = 128;

  // A code and the value that follows it.
  struct Symbol {
    // Of both. 0 if there is no such code.
    uint8_t bits;
    // How far it moves along the block's coefficients.
    uint8_t advance;
    // Selects the value's bits.
    uint16_t mask;
  };

  // Several symbols, for passing over them. If not even the first code fits the
  // look-up, `advance` is too large for any block.
  struct Leap {
    uint8_t bits;
    uint8_t advance;
  };

  // Requires a spec whose codes fit their lengths, and the same `with_leaps` in
  // every call. Most files share their tables, so a repeated spec costs
  // nothing.
  void Build(const HuffmanSpec& spec, bool with_leaps);

  Symbol Find(uint64_t bits) const {
    const Symbol symbol = symbols_[bits >> (64 - kIndexBits)];
    if (symbol.bits == 0) [[unlikely]]
      return FindLong(bits);
    return symbol;
  }

  Leap FindLeap(uint64_t bits) const {
    return leaps_[bits >> (64 - kIndexBits)];
  }

 private:
  static constexpr int kIndexBits = 11;

  Symbol FindLong(uint64_t bits) const;
  Leap MakeLeap(size_t index) const;

  HuffmanSpec spec_;
  // For each length: the first code that is too large, and what to add to a
  // code to get its index in spec_.symbols.
  std::array<int, 17> limits_ = {};
  std::array<int, 17> offsets_ = {};
  std::array<Symbol, 1 << kIndexBits> symbols_ = {};
  std::array<Leap, 1 << kIndexBits> leaps_ = {};

  bool built_ = false;
};

}  // namespace isofeed::internal::image

#endif  // ISOFEED_SRC_IMAGE_HUFFMAN_TABLE_H_
