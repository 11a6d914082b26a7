#include "src/image/apply_effect.h"

#include <cstddef>

namespace isofeed::internal::image {

namespace {

// Stands in for a Pixel, so that reading a channel is one load of a byte.
template <int kChannels>
struct HostPixel {
  // NOLINTNEXTLINE(google-explicit-constructor)
  operator device::Pixel() const {
    return device::MakePixel(bytes[0], bytes[kChannels / 2],
                             bytes[kChannels - 1]);
  }
  friend uint32_t ChannelOf(HostPixel pixel, int channel) {
    return pixel.bytes[kChannels == 1 ? 0 : channel];
  }

  const uint8_t* bytes;
};

template <int kChannels>
struct HostPicture {
  explicit HostPicture(const Pixels& in)
      : data(in.data),
        stride(in.stride),
        height(in.size.height),
        width(in.size.width) {}

  HostPixel<kChannels> At(int y, int x) const {
    return {data + y * stride + ptrdiff_t{x} * kChannels};
  }

  const uint8_t* data;
  ptrdiff_t stride;
  int height, width;
};

// The arguments are copies, so that the compiler knows that no store changes
// them.
template <int kChannels, typename Painter>
[[gnu::flatten]] void PaintPart(const Painter painter,
                                const HostPicture<kChannels> in, const Box part,
                                uint8_t* out) {
  for (int y = part.top; y < part.bottom(); ++y) {
    for (int x = part.left; x < part.right(); ++x) {
      const device::Pixel pixel = painter.Paint(in, y, x);
      for (int c = 0; c < kChannels; ++c) *out++ = device::ChannelOf(pixel, c);
    }
  }
}

template <int kChannels>
effects::Histogram HistogramOf(const HostPicture<kChannels> in) {
  effects::Histogram histogram = {};
  for (int y = 0; y < in.height; ++y) {
    for (int x = 0; x < in.width; ++x) {
      for (int c = 0; c < 3; ++c)
        ++histogram.counts[c][ChannelOf(in.At(y, x), c)];
    }
  }
  return histogram;
}

template <int kChannels>
void ApplyTo(const effects::Effect& effect, const HostPicture<kChannels>& in,
             const Box& part, uint8_t* out) {
  effect.Visit([&]<typename Kind>(const Kind& kind) {
    if constexpr (effects::UsesHistogram<Kind>) {
      const effects::Histogram histogram = HistogramOf(in);
      effects::ChannelTables painter = {};
      for (int c = 0; c < 3; ++c)
        kind.FillTable(histogram, c, painter.tables[c]);
      PaintPart(painter, in, part, out);
    } else {
      PaintPart(kind, in, part, out);
    }
  });
}

}  // namespace

void ApplyEffect(const effects::Effect& effect, const Pixels& in,
                 const Box& part, uint8_t* out) {
  in.channels == 1 ? ApplyTo(effect, HostPicture<1>(in), part, out)
                   : ApplyTo(effect, HostPicture<3>(in), part, out);
}

}  // namespace isofeed::internal::image
