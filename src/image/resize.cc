#include "src/image/resize.h"

#include <algorithm>

#include "src/image/axis_filter.h"

namespace isofeed::internal::image {

Box ResizeFootprint(ImageSize from, ImageSize to, Interpolation kind,
                    const Box& part) {
  const AxisFilter y(from.height, to.height, kind);
  const AxisFilter x(from.width, to.width, kind);
  const int top = y.Begin(part.top);
  const int left = x.Begin(part.left);
  return {top,
          left,
          {y.End(part.bottom() - 1) - top, x.End(part.right() - 1) - left}};
}

void Resizer::Filter::Build(const AxisFilter& filter, int first_output,
                            int outputs) {
  const int origin = filter.Begin(first_output);
  const size_t room = filter.room();
  taps.resize(outputs);
  weights.assign(room * outputs, 0);
  for (int i = 0; i < outputs; ++i) {
    const int output = first_output + i;
    const int begin = filter.Begin(output);
    const int count = filter.End(output) - begin;
    int16_t* const weight = &weights[room * i];
    taps[i] = {begin - origin, count, weight};
    filter.Weigh(output, begin, count, weight);
  }
}

// Only blending whole rows vectorises well. So each strip of output rows is
// blended vertically, transposed, blended again and transposed back.
void Resizer::Run(const Pixels& in, ImageSize from, ImageSize to,
                  Interpolation kind, const Box& part, bool mirrored,
                  uint8_t* out) {
  constexpr int kStrip = 64;
  constexpr int kTile = 16;  // Thinner strips would transpose slowly.
  const auto [height, width] = part.size;
  const AxisFilter down(from.height, to.height, kind);
  const AxisFilter across(from.width, to.width, kind);
  vertical_.Build(down, part.top, height);
  horizontal_.Build(across, part.left, width);
  if (mirrored) std::reverse(horizontal_.taps.begin(), horizontal_.taps.end());

  const size_t out_bytes = static_cast<size_t>(width) * in.channels;
  const size_t strip_rows = std::min(kStrip, height);
  uint8_t* const rows =
      rows_.Reserve(strip_rows * std::max(in.row_bytes(), out_bytes));
  uint8_t* const columns = columns_.Reserve(strip_rows * in.row_bytes());
  for (int next = 0; next < height; next += kStrip) {
    const int top = std::min(next, std::max(0, height - kTile));
    const int count = std::min(kStrip, height - top);
    BlendRows(in, absl::MakeConstSpan(&vertical_.taps[top], count),
              down.overshoots(), rows);
    TransposeBytes(rows, count, in.row_bytes(), columns);
    BlendRows(Pixels::Packed(columns, {in.size.width, count}, in.channels),
              horizontal_.taps, across.overshoots(), rows);
    TransposeBytes(rows, out_bytes, count, out + top * out_bytes);
  }
}

}  // namespace isofeed::internal::image
