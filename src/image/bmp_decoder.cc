// No library that distributions carry reads run-length BMPs, short of a whole
// imaging toolkit.

#include "src/image/bmp_decoder.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "src/base/status.h"
#include "src/image/color.h"
#include "src/store/bytes.h"

namespace isofeed::internal::image {
namespace {

enum BmpCompression : uint32_t { kBmpPlain, kBmpRuns8, kBmpRuns4, kBmpMasks };

struct BmpLayout {
  ImageSize size;
  bool top_down = false;
  uint32_t bits = 0;
  uint32_t compression = kBmpPlain;
  // Where red, green and blue lie in a pixel of more than 8 bits.
  std::array<uint32_t, 3> masks = {0xFF0000, 0xFF00, 0xFF};
  Palette palette = {};
  Encoded data = {};

  bool has_runs() const {
    return compression == kBmpRuns8 || compression == kBmpRuns4;
  }
  size_t row_bytes() const { return (uint64_t{bits} * size.width + 7) / 8; }
  size_t stride() const { return (row_bytes() + 3) / 4 * 4; }
  // Where a row of the image stands among the stored ones.
  size_t StoredRow(int y) const { return top_down ? y : size.height - 1 - y; }
};

absl::Status TruncatedBmp() {
  return Damaged("the BMP is truncated; copy or write it again");
}

bool IsReadable(const BmpLayout& bmp) {
  const bool indexed = bmp.bits == 1 || bmp.bits == 4 || bmp.bits == 8;
  const bool direct = (bmp.bits == 16 || bmp.bits == 24 || bmp.bits == 32) &&
                      std::count(bmp.masks.begin(), bmp.masks.end(), 0) == 0;
  return (bmp.compression == kBmpPlain && (indexed || direct)) ||
         (bmp.compression == kBmpRuns8 && bmp.bits == 8) ||
         (bmp.compression == kBmpRuns4 && bmp.bits == 4) ||
         (bmp.compression == kBmpMasks && direct);
}

absl::StatusOr<BmpLayout> ReadBmpLayout(Encoded bytes) {
  constexpr uint64_t kFileHeaderBytes = 14;
  const auto word = [&](size_t at) {
    return LoadLittle<uint32_t>(bytes.data(), at);
  };
  const auto half = [&](size_t at) {
    return LoadLittle<uint16_t>(bytes.data(), at);
  };
  if (bytes.size() < kFileHeaderBytes + 12) return TruncatedBmp();
  const uint64_t header_end = kFileHeaderBytes + word(14);
  const bool is_os2 = word(14) == 12;
  if (!is_os2 && (word(14) < 40 || word(14) > 124))
    return Damaged("the BMP has an unknown header of ", word(14),
                   " bytes; convert it to PNG");
  if (bytes.size() < header_end) return TruncatedBmp();

  const int64_t width = is_os2 ? half(18) : static_cast<int32_t>(word(18));
  const int64_t height = is_os2 ? half(20) : static_cast<int32_t>(word(22));
  if (width < 1 || height == 0 || height == INT32_MIN)
    return Damaged("the BMP's size is damaged; copy or write it again");
  BmpLayout bmp = {
      .size = {static_cast<int>(std::abs(height)), static_cast<int>(width)},
      .top_down = height < 0,
      .bits = half(is_os2 ? 24 : 28),
      .compression = is_os2 ? kBmpPlain : word(30)};
  if (bmp.bits == 16) bmp.masks = {0x7C00, 0x3E0, 0x1F};
  if (bmp.compression == kBmpMasks) {
    if (bytes.size() < 66) return TruncatedBmp();
    if ((word(54) | word(58) | word(62)) != 0)
      bmp.masks = {word(54), word(58), word(62)};
  }
  if (!IsReadable(bmp))
    return Damaged("the BMP has ", bmp.bits, " bits a pixel and compression ",
                   bmp.compression,
                   ", which isofeed does not read; convert it to PNG");

  uint64_t tables_end =
      std::max<uint64_t>(header_end, bmp.compression == kBmpMasks ? 66 : 0);
  if (bmp.bits <= 8) {
    const uint64_t colors = is_os2 || word(46) == 0 ? 1 << bmp.bits : word(46);
    const uint64_t step = is_os2 ? 3 : 4;
    for (uint64_t i = 0, at = header_end;
         i < std::min<uint64_t>(colors, 256) && at + 3 <= bytes.size();
         ++i, at += step)
      bmp.palette[i] = {bytes[at + 2], bytes[at + 1], bytes[at]};
    tables_end += colors * step;
  }
  // Some programs leave the offset out, or do not count the palette in it.
  const uint64_t start = word(10) <= header_end ? tables_end : word(10);
  if (start >= bytes.size()) return TruncatedBmp();
  bmp.data = bytes.subspan(start);
  return bmp;
}

// The index of pixel `x` in a row of 1, 4 or 8 bits a pixel.
uint8_t BmpIndex(const uint8_t* row, size_t x, uint32_t bits) {
  return row[x * bits / 8] >> (8 - bits - x * bits % 8) & ((1 << bits) - 1);
}

// Expands the runs into one index for each pixel. Those that they pass over
// stay 0. Without `out`, it only checks them.
absl::Status ExpandBmpRuns(const BmpLayout& bmp, uint8_t* out) {
  enum Escape : uint8_t { kEndOfRow, kEndOfImage, kMove };
  const size_t width = bmp.size.width;
  const size_t height = bmp.size.height;
  Encoded unread = bmp.data;
  for (size_t x = 0, y = 0; y < height && (y + 1 < height || x < width);) {
    if (unread.size() < 2) return TruncatedBmp();
    const uint8_t* const code = unread.data();
    const bool repeats = code[0] != 0;
    const size_t count = repeats ? code[0] : code[1] > kMove ? code[1] : 0;
    const size_t extra = repeats            ? 0
                         : code[1] == kMove ? 2
                                            : (count * bmp.bits + 15) / 16 * 2;
    if (unread.size() < 2 + extra) return TruncatedBmp();
    unread.remove_prefix(2 + extra);
    for (size_t i = 0; out != nullptr && i < count && x + i < width; ++i)
      out[y * width + x + i] =
          repeats ? BmpIndex(code + 1, i % (8 / bmp.bits), bmp.bits)
                  : BmpIndex(code + 2, i, bmp.bits);
    x += count;
    if (count > 0) continue;
    if (code[1] == kEndOfImage) break;
    x = code[1] == kMove ? x + code[2] : 0;
    y += code[1] == kMove ? code[3] : 1;
  }
  return absl::OkStatus();
}

void BmpRowToRgb(const BmpLayout& bmp, const uint8_t* row, const Box& box,
                 uint8_t* out) {
  if (bmp.bits <= 8) {
    for (int x = box.left; x < box.right(); ++x, out += 3)
      std::copy_n(bmp.palette[BmpIndex(row, x, bmp.bits)].begin(), 3, out);
    return;
  }
  const size_t step = bmp.bits / 8;
  for (int c = 0; c < 3; ++c) {
    const int shift = std::countr_zero(bmp.masks[c]);
    const uint64_t most = bmp.masks[c] >> shift;
    const uint8_t* in = row + box.left * step;
    if (most == 255 && shift % 8 == 0 && shift < static_cast<int>(bmp.bits)) {
      for (int x = 0; x < box.size.width; ++x)
        out[3 * x + c] = in[x * step + shift / 8];
      continue;
    }
    for (int x = 0; x < box.size.width; ++x, in += step) {
      uint32_t pixel = 0;
      std::memcpy(&pixel, in, step);
      out[3 * x + c] = (pixel >> shift & most) * 255 / most;
    }
  }
}

}  // namespace

absl::StatusOr<Pixels> DecodeBmp(Encoded bytes, ChooseBox choose,
                                 Buffer& buffer) {
  ISOFEED_ASSIGN_OR_RETURN(BmpLayout bmp, ReadBmpLayout(bytes));
  ISOFEED_ASSIGN_OR_RETURN(const Box box, choose({bmp.size}));
  std::vector<uint8_t> indexes;
  size_t stride = bmp.stride();
  if (bmp.has_runs()) {
    // A truncated file must not claim memory first.
    ISOFEED_RETURN_IF_ERROR(ExpandBmpRuns(bmp, nullptr));
    indexes.resize(Area(bmp.size));
    ISOFEED_RETURN_IF_ERROR(ExpandBmpRuns(bmp, indexes.data()));
    bmp.data = indexes;
    bmp.bits = 8;
    stride = bmp.size.width;
  }
  if (bmp.data.size() < stride * (bmp.size.height - 1) + bmp.row_bytes())
    return TruncatedBmp();

  uint8_t* const pixels = buffer.Reserve(Area(box.size) * 3);
  for (int y = 0; y < box.size.height; ++y)
    BmpRowToRgb(bmp, &bmp.data[bmp.StoredRow(box.top + y) * stride], box,
                pixels + size_t{3} * box.size.width * y);
  return Pixels::Packed(pixels, box.size, 3);
}

}  // namespace isofeed::internal::image
