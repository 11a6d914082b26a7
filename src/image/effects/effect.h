#ifndef ISOFEED_SRC_IMAGE_EFFECTS_EFFECT_H_
#define ISOFEED_SRC_IMAGE_EFFECTS_EFFECT_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "src/image/effects/affine.h"
#include "src/image/effects/auto_contrast.h"
#include "src/image/effects/blur.h"
#include "src/image/effects/brightness.h"
#include "src/image/effects/contrast.h"
#include "src/image/effects/equalize.h"
#include "src/image/effects/erase.h"
#include "src/image/effects/hue.h"
#include "src/image/effects/posterize.h"
#include "src/image/effects/saturation.h"
#include "src/image/effects/sharpness.h"
#include "src/image/effects/solarize.h"

namespace isofeed::internal::image::effects {

// An effect changes an image's pixels and keeps its size. It is a plain struct
// with every random choice made, whose code runs on the host and on a GPU. It
// has one of two methods:
//
//   Paint(in, y, x) gives one output pixel, from a picture that has At(y, x),
//   `height` and `width`.
//   FillTable(histogram, channel, table) gives the new value for each of a
//   channel's 256 values.
//
// Both must give three equal channels for a grey image, which has three too.
template <typename Kind>
concept UsesHistogram = requires {
  &Kind::FillTable;
};

// Like std::variant, but it may be copied to a GPU as bytes.
template <typename... Kinds>
class OneOf {
 public:
  template <typename Kind>
  static OneOf Of(const Kind& value) {
    static_assert((std::is_same_v<Kind, Kinds> || ...));
    OneOf result = {};
    uint32_t index = 0;
    ((result.index_ += std::is_same_v<Kind, Kinds> ? index : 0, ++index), ...);
    std::memcpy(result.bytes_, &value, sizeof(value));
    return result;
  }

  template <typename Visitor>
  ISOFEED_PORTABLE void Visit(const Visitor& visit) const {
    uint32_t index = 0;
    ((index_ == index++ ? visit(As<Kinds>()) : void()), ...);
  }

 private:
  template <typename Kind>
  ISOFEED_PORTABLE Kind As() const {
    Kind value;
    memcpy(&value, bytes_, sizeof(value));
    return value;
  }

  alignas(8) std::byte bytes_[std::max({sizeof(Kinds)...})];
  uint32_t index_;
};

using Effect = OneOf<Affine, AutoContrast, Blur, Brightness, Contrast, Equalize,
                     Erase, Hue, Posterize, Saturation, Sharpness, Solarize>;

// Paints with the tables that an effect has filled.
struct ChannelTables {
  template <typename Picture>
  ISOFEED_PORTABLE Pixel Paint(const Picture& in, int y, int x) const {
    const auto pixel = in.At(y, x);
    return EachChannel([&](int c) { return tables[c][ChannelOf(pixel, c)]; });
  }

  uint8_t tables[3][256];
};

}  // namespace isofeed::internal::image::effects

#endif  // ISOFEED_SRC_IMAGE_EFFECTS_EFFECT_H_
