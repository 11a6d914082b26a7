// Feeds each input to the EXIF parser, and to the decoders with a random crop.

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <vector>

#include "src/image/decode.h"
#include "src/image/exif.h"
#include "src/image/plan.h"
#include "src/image/render.h"

namespace image = isofeed::internal::image;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const int orientation = image::ExifOrientation({data, size});
  if (orientation < 1 || orientation > 8) std::abort();

  const isofeed::ImageOptions options = {
      .operations = {isofeed::RandomResizedCrop{19, 23}, isofeed::RandomFlip{},
                     isofeed::RandomCrop{20, 20, 3}},
      .grayscale = size % 4 == 0,
      .apply_exif_orientation = true,
      .max_pixels = 1 << 18};
  isofeed::Rng rng(size);
  image::Plan plan;
  const auto choose =
      [&](const image::Header& header) -> absl::StatusOr<image::Box> {
    if (!MakePlan(header.size, header.orientation, options, rng, plan).ok())
      std::abort();
    return plan.source;
  };
  image::Buffer buffer;
  const auto source = image::Decode({data, size}, options, choose, buffer);
  if (!source.ok()) {
    if (!absl::IsDataLoss(source.status())) std::abort();
    return 0;
  }
  std::vector<uint8_t> out(image::Area(plan.output) * source->channels);
  image::Renderer().Run(plan, *source, out.data());
  return 0;
}
