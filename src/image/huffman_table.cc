#include "src/image/huffman_table.h"

#include <algorithm>

namespace isofeed::internal::image {

namespace {

// A symbol's high half counts zeros to pass, and its low half the value's bits.
HuffmanTable::Symbol MakeSymbol(int code_bits, int symbol) {
  const int zeros = symbol >> 4;
  const int value_bits = symbol & 15;
  const bool ends = value_bits == 0 && zeros != 15;
  return {static_cast<uint8_t>(code_bits + value_bits),
          static_cast<uint8_t>(ends ? HuffmanTable::kEndOfBlock : zeros + 1),
          static_cast<uint16_t>((1 << value_bits) - 1)};
}

}  // namespace

void HuffmanTable::Build(const HuffmanSpec& spec, bool with_leaps) {
  if (built_ && spec == spec_) return;
  built_ = true;
  spec_ = spec;
  symbols_.fill({});
  int code = 0;
  int index = 0;
  for (int length = 1; length <= 16; ++length, code *= 2) {
    offsets_[length] = index - code;
    for (int i = 0; i < spec.counts[length - 1]; ++i, ++code, ++index) {
      const int spare = kIndexBits - length;
      if (spare >= 0)
        std::fill_n(&symbols_[code << spare], 1 << spare,
                    MakeSymbol(length, spec.symbols[index]));
    }
    limits_[length] = code;
  }
  for (size_t i = 0; with_leaps && i < symbols_.size(); ++i) {
    leaps_[i] = MakeLeap(i);
  }
}

HuffmanTable::Symbol HuffmanTable::FindLong(uint64_t bits) const {
  for (int length = kIndexBits + 1; length <= 16; ++length) {
    const auto code = static_cast<int>(bits >> (64 - length));
    if (code < limits_[length])
      return MakeSymbol(length, spec_.symbols[code + offsets_[length]]);
  }
  return {};
}

HuffmanTable::Leap HuffmanTable::MakeLeap(size_t index) const {
  constexpr int kWholeBlock = 64;
  int bits = 0;
  int advance = 0;
  while (bits < kIndexBits && advance < kWholeBlock) {
    const Symbol next = symbols_[(index << bits) % symbols_.size()];
    // Only the code must lie within the index. Its value may reach beyond.
    const int beyond = bits + next.bits - kIndexBits;
    if (next.bits == 0 || (beyond > 0 && next.mask >> (beyond - 1) == 0)) break;
    bits += next.bits;
    advance += next.advance;
  }
  return {static_cast<uint8_t>(bits),
          static_cast<uint8_t>(bits == 0 ? kWholeBlock : advance)};
}

}  // namespace isofeed::internal::image
