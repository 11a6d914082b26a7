#ifndef ISOFEED_EXAMPLES_FASHION_MNIST_H_
#define ISOFEED_EXAMPLES_FASHION_MNIST_H_

// Fashion-MNIST as isofeed datasets, for the demo and the trainer.

#include <isofeed/isofeed.h>

#include <algorithm>
#include <cstdint>
#include <string>

namespace example {

// Where Debian's and Ubuntu's package dataset-fashion-mnist puts the files.
inline constexpr char kFashionMnistFolder[] =
    "/usr/share/datasets/fashion-mnist";

// Rows of image: uint8[28,28] and label: uint8[]. `split` is "train" or "t10k".
inline isofeed::Dataset FashionMnist(const std::string& folder,
                                     const std::string& split) {
  const std::string stem = folder + "/" + split;
  return isofeed::Zip(
      {isofeed::Files(stem + "-images-idx3-ubyte.gz",
                      {.name = split + "-images", .feature = "image"}),
       isofeed::Files(stem + "-labels-idx1-ubyte.gz",
                      {.name = split + "-labels", .feature = "label"})});
}

// Moves each image by up to a pixel each way, and mirrors one in ten. The draws
// belong to the image and the epoch, whichever thread or replica makes them.
inline isofeed::Dataset Augment(const isofeed::Dataset& images) {
  constexpr int kSide = 28;
  const auto move = [](const isofeed::Row& in, isofeed::RowWriter& out,
                       isofeed::Rng& rng) {
    const uint8_t* from = in.Read<uint8_t>(0).data();
    uint8_t* to = out.Write<uint8_t>(0).data();  // Starts as zeros.
    const int right = static_cast<int>(rng.Below(3)) - 1;
    const int down = static_cast<int>(rng.Below(3)) - 1;
    const bool mirror = rng.Bernoulli(0.1);
    for (int y = std::max(0, down); y < kSide + std::min(0, down); ++y) {
      uint8_t* line = to + y * kSide;
      std::copy_n(from + (y - down) * kSide + std::max(0, -right),
                  right == 0 ? kSide : kSide - 1, line + std::max(0, right));
      if (mirror) std::reverse(line, line + kSide);
    }
    return absl::OkStatus();
  };
  return images.Map(
      "augment",
      {.inputs = {"image"},
       .outputs = {{"image", isofeed::DType::kUint8, {kSide, kSide}}}},
      move);
}

}  // namespace example

#endif  // ISOFEED_EXAMPLES_FASHION_MNIST_H_
