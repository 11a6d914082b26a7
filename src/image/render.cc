#include "src/image/render.h"

#include <algorithm>
#include <cstring>

#include "src/image/apply_effect.h"
#include "src/image/kernels.h"

namespace isofeed::internal::image {

namespace {

void CopyRows(const Pixels in, uint8_t* out, size_t out_stride) {
  for (int y = 0; y < in.size.height; ++y)
    std::memcpy(out + y * out_stride, in.row(y), in.row_bytes());
}

void CopyWindow(const Pixels& in, const Box& window, uint8_t* out) {
  const size_t stride = static_cast<size_t>(window.size.width) * in.channels;
  std::memset(out, 0, stride * window.size.height);
  const int top = std::max(window.top, 0);
  const int left = std::max(window.left, 0);
  const ImageSize overlap = {std::min(window.bottom(), in.size.height) - top,
                             std::min(window.right(), in.size.width) - left};
  if (overlap.height <= 0 || overlap.width <= 0) return;
  out +=
      (top - window.top) * stride + ptrdiff_t{left - window.left} * in.channels;
  CopyRows(in.Crop({top, left, overlap}), out, stride);
}

void TransposePixels(const Pixels in, uint8_t* out) {
  constexpr int kBand = 32;  // Rows that stay in the cache together.
  for (int top = 0; top < in.size.height; top += kBand) {
    const int bottom = std::min(top + kBand, in.size.height);
    for (ptrdiff_t x = 0; x < in.size.width; ++x) {
      uint8_t* const row = out + x * in.size.height * in.channels;
      for (int c = 0; c < in.channels; ++c) {
        for (int y = top; y < bottom; ++y)
          row[y * in.channels + c] = in.row(y)[x * in.channels + c];
      }
    }
  }
}

}  // namespace

void Renderer::RunStep(const Step& step, const Pixels& in, uint8_t* out) {
  switch (step.kind) {
    case Step::kWindow:
      return CopyWindow(in, step.to, out);
    case Step::kResize:
    case Step::kResizeAndMirror:
      return resizer_.Run(in, step.from, step.to.size, step.interpolation,
                          step.needed, step.kind == Step::kResizeAndMirror,
                          out);
    case Step::kEffect:
      return ApplyEffect(step.effect, in, step.needed, out);
    case Step::kMirror:
      return MirrorRows(in, out);
    case Step::kUpsideDown:
      return CopyRows(
          {in.row(in.size.height - 1), -in.stride, in.size, in.channels}, out,
          in.row_bytes());
    case Step::kTranspose:
      return TransposePixels(in, out);
  }
}

void Renderer::Run(const Plan& plan, Pixels source, uint8_t* out) {
  if (plan.steps.empty()) return CopyRows(source, out, source.row_bytes());
  for (size_t i = 0; i + 1 < plan.steps.size(); ++i) {
    const ImageSize size = plan.steps[i].needed.size;
    uint8_t* const result =
        buffers_[i % 2].Reserve(Area(size) * source.channels);
    RunStep(plan.steps[i], source, result);
    source = Pixels::Packed(result, size, source.channels);
  }
  RunStep(plan.steps.back(), source, out);
}

}  // namespace isofeed::internal::image
