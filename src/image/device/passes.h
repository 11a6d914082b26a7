#ifndef ISOFEED_SRC_IMAGE_DEVICE_PASSES_H_
#define ISOFEED_SRC_IMAGE_DEVICE_PASSES_H_

// The steps after the IDCT. A pass is a painter: a class that is made from the
// task and the pass, and gives the output pixel at (y, x).

#include <cstdint>
#include <type_traits>

#include "src/image/device/color_pass.h"
#include "src/image/device/effect_pass.h"
#include "src/image/device/move_pass.h"
#include "src/image/device/resize_pass.h"

namespace isofeed::internal::image::device {

inline constexpr int kPassLanes = 256;
inline constexpr int kTileWidth = 32;
inline constexpr int kTileHeight = 64;

ISOFEED_PORTABLE uint32_t TilesOf(const Canvas& canvas) {
  return DivideUp(canvas.height, kTileHeight) *
         DivideUp(canvas.width, kTileWidth);
}

// Does one lane's share of what the passes need beforehand, during step 0.
ISOFEED_PORTABLE void PreparePasses(const Task& task, int lane, int lanes) {
  for (int i = 0; i < task.job().pass_count; ++i) {
    const Pass& pass = task.job().passes[i];
    if (pass.kind == Pass::kResizeHeight || pass.kind == Pass::kResizeWidth)
      BuildFilter(
          task, pass.resize,
          pass.kind == Pass::kResizeHeight ? pass.out.height : pass.out.width,
          lane, lanes);
  }
}

template <typename Painter>
ISOFEED_PORTABLE void PaintTileWith(const Painter& painter, const Task& task,
                                    int index, uint32_t tile) {
  const Canvas canvas = task.job().passes[index].out;
  Pixel* const pixels = task.InWorkspace<Pixel>(canvas.pixels);
  uint8_t* const bytes = task.out();
  const bool last = index + 1 == task.job().pass_count;
  const int channels = task.job().channels;
  const uint32_t tiles_across = DivideUp(canvas.width, kTileWidth);
  const int top = tile / tiles_across * kTileHeight;
  const int left = tile % tiles_across * kTileWidth;
  const int bottom = Min(top + kTileHeight, canvas.height);
  Team<kPassLanes>::Finish([&](int lane) {
    const int x = left + lane % kTileWidth;
    if (x >= canvas.width) return;
    for (int y = top + lane / kTileWidth; y < bottom;
         y += kPassLanes / kTileWidth) {
      const Pixel pixel = painter(y, x);
      const int place = y * canvas.width + x;
      if (!last) {
        pixels[place] = pixel;
      } else if (channels == 1) {
        bytes[place] = ChannelOf(pixel, 0);
      } else {
        ISOFEED_UNROLL
        for (int c = 0; c < 3; ++c) bytes[3 * place + c] = ChannelOf(pixel, c);
      }
    }
  });
}

template <typename Painter>
ISOFEED_PORTABLE void PaintTile(const Task& task, int index, uint32_t tile) {
  PaintTileWith(Painter(task, task.job().passes[index]), task, index, tile);
}

// An effect that uses a histogram has one team, which paints every tile.
ISOFEED_PORTABLE void PaintEffectTile(const Task& task, int index,
                                      uint32_t tile, EffectMemory& memory) {
  const Pass& pass = task.job().passes[index];
  const InputPicture in(task, pass.in);
  const int top = pass.effect.top;
  const int left = pass.effect.left;
  const auto paint = [&](const auto& painter, uint32_t own_tile) {
    PaintTileWith(
        [&](int y, int x) { return painter.Paint(in, top + y, left + x); },
        task, index, own_tile);
  };
  pass.effect.effect.Visit([&](const auto& kind) {
    if constexpr (effects::UsesHistogram<std::decay_t<decltype(kind)>>) {
      FillTables<kPassLanes>(kind, in, memory);
      for (uint32_t i = 0; i < TilesOf(pass.out); ++i) paint(memory.painter, i);
    } else {
      paint(kind, tile);
    }
  });
}

ISOFEED_PORTABLE void PaintColorTile(const Task& task, int index,
                                     uint32_t tile) {
  switch (UpsamplingOf(task.job())) {
    case Upsampling::kGray:
      return PaintTile<ColorPainter<Upsampling::kGray>>(task, index, tile);
    case Upsampling::kRepeat:
      return PaintTile<ColorPainter<Upsampling::kRepeat>>(task, index, tile);
    case Upsampling::kSmoothAcross:
      return PaintTile<ColorPainter<Upsampling::kSmoothAcross>>(task, index,
                                                                tile);
    case Upsampling::kSmoothDown:
      return PaintTile<ColorPainter<Upsampling::kSmoothDown>>(task, index,
                                                              tile);
    case Upsampling::kSmoothBoth:
      return PaintTile<ColorPainter<Upsampling::kSmoothBoth>>(task, index,
                                                              tile);
  }
}

// The CPU will load a refused image again. Until then it is painted black, so
// that the kernels which follow read no uninitialised memory.
ISOFEED_PORTABLE void PaintRefusedTile(const Task& task, int index,
                                       uint32_t tile) {
  if (index + 1 < task.job().pass_count) return;
  const uint32_t teams = task.job().outline.tiles[kFirstPassStep + index];
  for (; tile < TilesOf(task.job().passes[index].out); tile += teams)
    PaintTileWith([](int, int) { return Pixel{}; }, task, index, tile);
}

ISOFEED_PORTABLE void RunPass(const Task& task, int index, uint32_t tile,
                              EffectMemory& memory) {
  if (task.refused()) return PaintRefusedTile(task, index, tile);
  switch (task.job().passes[index].kind) {
    case Pass::kColor:
      return PaintColorTile(task, index, tile);
    case Pass::kMove:
      return PaintTile<MovePainter>(task, index, tile);
    case Pass::kResizeHeight:
      return PaintTile<ResizePainter<true>>(task, index, tile);
    case Pass::kResizeWidth:
      return PaintTile<ResizePainter<false>>(task, index, tile);
    case Pass::kEffect:
      return PaintEffectTile(task, index, tile, memory);
  }
}

}  // namespace isofeed::internal::image::device

#endif  // ISOFEED_SRC_IMAGE_DEVICE_PASSES_H_
