#include "src/image/jpeg_scan.h"

#include <bit>
#include <cstring>

#include "src/image/unstuff.h"
#include "src/image/zigzag.h"

namespace isofeed::internal::image {

namespace {

constexpr int kLastCoefficient = 63;

// Zeros after the data, so that its end need be checked only once a call. A
// block has at most 64 symbols of under 4 bytes.
constexpr size_t kScanPadding = JpegScan::kMaxBlocks * 64 * 4 + 16;

// The next bits at the top of a word. A refill leaves 56 or more and a symbol
// takes at most 31, so a look-up never has to wait for the refill after it.
class BitWindow {
 public:
  BitWindow(const uint8_t* data, uint64_t position)
      : next_(data + position / 8) {
    Refill();
    Drop(position % 8);
  }

  uint64_t bits() const { return bits_; }
  uint64_t PositionIn(const uint8_t* data) const {
    return (next_ - data) * 8 - count_;
  }

  void Refill() {
    static_assert(std::endian::native == std::endian::little);
    uint64_t word;
    std::memcpy(&word, next_, sizeof(word));
    bits_ |= __builtin_bswap64(word) >> count_;
    next_ += (63 - count_) / 8;
    count_ |= 56;
  }

  void Drop(unsigned count) {
    bits_ <<= count;
    count_ -= count;
  }

  // Drops a symbol and returns its value, which is negative if it starts with
  // 0.
  int Take(HuffmanTable::Symbol symbol) {
    const auto raw =
        static_cast<int>(std::rotl(bits_, symbol.bits) & symbol.mask);
    Drop(symbol.bits);
    return raw - (symbol.mask & (2 * raw - symbol.mask) >> 31);
  }

 private:
  const uint8_t* next_;
  uint64_t bits_ = 0;
  unsigned count_ = 0;
};

bool ReadCoefficients(const HuffmanTable& table, BitWindow& window,
                      int16_t* block) {
  for (size_t k = 0; k < kLastCoefficient;) {
    const HuffmanTable::Symbol symbol = table.Find(window.bits());
    if (symbol.bits == 0) return false;
    window.Refill();
    const int value = window.Take(symbol);
    k += symbol.advance;
    if (k > kLastCoefficient) return k >= HuffmanTable::kEndOfBlock;
    block[kZigzag[k]] = static_cast<int16_t>(value);
  }
  return true;
}

bool SkipCoefficients(const HuffmanTable& table, BitWindow& window) {
  int k = 0;
  while (k < kLastCoefficient) {
    HuffmanTable::Leap leap = table.FindLeap(window.bits());
    // A full block has no end code, so a leap could run into the next block.
    if (k + leap.advance % HuffmanTable::kEndOfBlock >= kLastCoefficient)
        [[unlikely]] {
      const HuffmanTable::Symbol symbol = table.Find(window.bits());
      if (symbol.bits == 0) return false;
      leap = {symbol.bits, symbol.advance};
    }
    window.Refill();
    window.Drop(leap.bits);
    k += leap.advance;
  }
  return k == kLastCoefficient || k >= HuffmanTable::kEndOfBlock;
}

}  // namespace

void JpegScan::Start(absl::Span<const uint8_t> bytes, Buffer& buffer) {
  uint8_t* const data = buffer.Reserve(bytes.size() + kScanPadding);
  const size_t size = Unstuff(bytes, data).written;
  std::memset(data + size, 0, kScanPadding);
  data_ = data;
  position_ = 0;
  size_ = size * 8;
}

bool JpegScan::Read(absl::Span<const Block> blocks) {
  BitWindow window(data_, position_);
  for (const auto [component, coefficients] : blocks) {
    const HuffmanTable::Symbol first = component->dc_table->Find(window.bits());
    if (first.bits == 0) return false;
    window.Refill();
    component->dc = static_cast<int16_t>(component->dc + window.Take(first));
    if (coefficients == nullptr) {
      if (!SkipCoefficients(*component->ac_table, window)) return false;
    } else {
      coefficients[0] = component->dc;
      if (!ReadCoefficients(*component->ac_table, window, coefficients))
        return false;
    }
  }
  position_ = window.PositionIn(data_);
  return position_ <= size_;
}

}  // namespace isofeed::internal::image
