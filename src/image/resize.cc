#include "src/image/resize.h"

#include <algorithm>

namespace isofeed::internal::image {

namespace {

// The triangle filter of one axis. Lengths are in units of 1 / (2 * to) input
// pixels, which makes every centre an integer.
struct Triangle {
  int64_t from;
  int64_t to;

  int64_t radius() const { return 2 * std::max(from, to); }
  int64_t center(int64_t output) const { return (2 * output + 1) * from; }

  int64_t Height(int64_t output, int64_t input) const {
    const int64_t offset = (2 * input + 1) * to - center(output);
    return radius() - std::max(offset, -offset);
  }

  // The inputs with a positive height.
  int Begin(int64_t output) const {
    return static_cast<int>(
        std::max<int64_t>(0, center(output) - radius() + to) / (2 * to));
  }
  int End(int64_t output) const {
    return static_cast<int>(
        std::min(from, (center(output) + radius() + to - 1) / (2 * to)));
  }
};

}  // namespace

Box ResizeFootprint(ImageSize from, ImageSize to, const Box& part) {
  const Triangle y = {from.height, to.height};
  const Triangle x = {from.width, to.width};
  const int top = y.Begin(part.top);
  const int left = x.Begin(part.left);
  return {top,
          left,
          {y.End(part.bottom() - 1) - top, x.End(part.right() - 1) - left}};
}

void Resizer::Filter::Build(int from, int to, int first_output, int outputs) {
  const Triangle triangle = {from, to};
  const int origin = triangle.Begin(first_output);
  const size_t room = triangle.radius() / to + 2;
  taps.resize(outputs);
  weights.assign(room * outputs, 0);
  for (int i = 0; i < outputs; ++i) {
    const int output = first_output + i;
    const int begin = triangle.Begin(output);
    const int count = triangle.End(output) - begin;
    uint16_t* const weight = &weights[room * i];
    taps[i] = {begin - origin, count, weight};

    uint64_t total = 0;
    for (int tap = 0; tap < count; ++tap)
      total += triangle.Height(output, begin + tap);
    // Rounding the running sum, not each weight, keeps their total exact.
    uint64_t sum = 0;
    uint64_t given = 0;
    for (int tap = 0; tap < count - 1; ++tap) {
      sum += triangle.Height(output, begin + tap);
      const uint64_t rounded = ((sum << kWeightBits) + total / 2) / total;
      weight[tap] = static_cast<uint16_t>(rounded - given);
      given = rounded;
    }
    weight[count - 1] = static_cast<uint16_t>((1 << kWeightBits) - given);
  }
}

// Only blending whole rows vectorises well. So each strip of output rows is
// blended vertically, transposed, blended again and transposed back.
void Resizer::Run(const Pixels& in, ImageSize from, ImageSize to,
                  const Box& part, bool mirrored, uint8_t* out) {
  constexpr int kStrip = 64;
  constexpr int kTile = 16;  // Thinner strips would transpose slowly.
  const auto [height, width] = part.size;
  vertical_.Build(from.height, to.height, part.top, height);
  horizontal_.Build(from.width, to.width, part.left, width);
  if (mirrored) std::reverse(horizontal_.taps.begin(), horizontal_.taps.end());

  const size_t out_bytes = static_cast<size_t>(width) * in.channels;
  const size_t strip_rows = std::min(kStrip, height);
  uint8_t* const rows =
      rows_.Reserve(strip_rows * std::max(in.row_bytes(), out_bytes));
  uint8_t* const columns = columns_.Reserve(strip_rows * in.row_bytes());
  for (int next = 0; next < height; next += kStrip) {
    const int top = std::min(next, std::max(0, height - kTile));
    const int count = std::min(kStrip, height - top);
    BlendRows(in, absl::MakeConstSpan(&vertical_.taps[top], count), rows);
    TransposeBytes(rows, count, in.row_bytes(), columns);
    BlendRows(Pixels::Packed(columns, {in.size.width, count}, in.channels),
              horizontal_.taps, rows);
    TransposeBytes(rows, out_bytes, count, out + top * out_bytes);
  }
}

}  // namespace isofeed::internal::image
