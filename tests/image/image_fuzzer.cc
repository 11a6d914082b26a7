// Feeds each input to the EXIF parser, and to the decoders with a random crop.
// isofeed's own decoders, for the CPU and for devices, must either give up or
// agree with libjpeg-turbo.

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <vector>

#include "absl/strings/match.h"
#include "src/image/decode.h"
#include "src/image/jpeg_decoder.h"
#include "src/image/orientation.h"
#include "src/image/plan.h"
#include "src/image/render.h"
#include "tests/image/lone_job.h"

namespace image = isofeed::internal::image;

namespace {

// Decode leaves small files to libjpeg-turbo, so `expected` is its verdict.
void CheckShortcut(image::Encoded bytes, const image::Box& box, bool grayscale,
                   const absl::StatusOr<image::Pixels>& expected) {
  static image::DecodeMemory memory;  // What it keeps must not matter.
  const auto pixels = DecodeJpegByShortcut(bytes, box, grayscale, memory);
  if (!pixels) return;
  if (!expected.ok()) {
    // Only the checks that come before either decoder may differ.
    if (!absl::StrContains(expected.status().message(), "truncated"))
      std::abort();
    return;
  }
  for (int y = 0; y < box.size.height; ++y) {
    if (std::memcmp(pixels->row(y), expected->row(y), pixels->row_bytes()) != 0)
      std::abort();
  }
}

// Empty if a device would leave the file to the CPU.
std::optional<std::vector<uint8_t>> RenderAsOnDevice(image::Encoded bytes,
                                                     const image::Plan& plan,
                                                     bool grayscale) {
  const auto jpeg = image::ReadSequentialJpeg(bytes, /*with_orientation=*/true);
  isofeed::image_testing::LoneJob job;
  if (!jpeg || WriteDeviceJob(*jpeg, plan, grayscale, job) == nullptr)
    return std::nullopt;
  return job.Run(image::Area(plan.output) * (grayscale ? 1 : 3));
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const absl::string_view text(reinterpret_cast<const char*>(data), size);
  const int orientation = image::OrientationOf(text, text);
  if (orientation < 1 || orientation > 8) std::abort();

  isofeed::ImageOptions options = {
      .operations = {isofeed::RandomResizedCrop{19, 23}, isofeed::RandomFlip{},
                     isofeed::RandomCrop{20, 20, 3}},
      .grayscale = size % 4 == 0,
      .apply_exif_orientation = true,
      .max_pixels = 1 << 18};
  // Shrinking could hide a sample that is wrong by one.
  if (size % 3 == 0) options.operations = {isofeed::RandomCrop{40, 40, 20}};
  isofeed::Rng rng(size);
  image::Plan plan;
  const auto choose =
      [&](const image::Header& header) -> absl::StatusOr<image::Box> {
    if (!MakePlan(header.size, header.orientation, options, rng, plan).ok())
      std::abort();
    return plan.source;
  };
  image::DecodeMemory memory;
  const auto source = image::Decode({data, size}, options, choose, memory);
  std::optional<std::vector<uint8_t>> on_device;
  if (size > 0 && data[0] == 0xFF && image::Area(plan.source.size) > 0) {
    CheckShortcut({data, size}, plan.source, options.grayscale, source);
    on_device = RenderAsOnDevice({data, size}, plan, options.grayscale);
  }
  if (!source.ok()) {
    if (!absl::IsDataLoss(source.status()) || on_device) std::abort();
    return 0;
  }
  std::vector<uint8_t> out(image::Area(plan.output) * source->channels);
  image::Renderer().Run(plan, *source, out.data());
  if (on_device && *on_device != out) std::abort();
  return 0;
}
