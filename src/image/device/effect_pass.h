#ifndef ISOFEED_SRC_IMAGE_DEVICE_EFFECT_PASS_H_
#define ISOFEED_SRC_IMAGE_DEVICE_EFFECT_PASS_H_

#include <cstdint>

#include "src/image/device/job.h"

namespace isofeed::internal::image::device {

// What a team shares for an effect that uses a histogram.
struct EffectMemory {
  effects::Histogram histogram;
  effects::ChannelTables painter;
};

// Counts a whole picture, and has the effect fill its tables.
template <int kLanes, typename Kind>
ISOFEED_PORTABLE void FillTables(const Kind& kind, const InputPicture& in,
                                 EffectMemory& memory) {
  auto& counts = memory.histogram.counts;
  Team<kLanes>::Each([&](int lane) {
    for (int i = lane; i < 3 * 256; i += kLanes) counts[i / 256][i % 256] = 0;
  });
  Team<kLanes>::Each([&](int lane) {
    for (int i = lane; i < in.height * in.width; i += kLanes) {
      const Pixel pixel = in.At(0, i);
      for (int c = 0; c < 3; ++c) TakeNumber(counts[c][ChannelOf(pixel, c)]);
    }
  });
  Team<kLanes>::Each([&](int c) {
    if (c < 3) kind.FillTable(memory.histogram, c, memory.painter.tables[c]);
  });
}

}  // namespace isofeed::internal::image::device

#endif  // ISOFEED_SRC_IMAGE_DEVICE_EFFECT_PASS_H_
