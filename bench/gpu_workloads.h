#ifndef ISOFEED_BENCH_GPU_WORKLOADS_H_
#define ISOFEED_BENCH_GPU_WORKLOADS_H_

#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#include "bench/harness.h"
#include "isofeed/isofeed.h"

namespace isofeed::bench {

// Fashion-MNIST in memory as three sources by class, mixed 5:3:2, to float32.
inline Dataset MixedArrays(const std::string& folder) {
  constexpr int64_t kPixels = 28 * 28;
  const Batch all =
      OrDie(OrDie(Zip({Files(folder + "/fashion_x.npy", {.name = "x"}),
                       Files(folder + "/fashion_y.npy", {.name = "y"})})
                      .Batch(60'000)
                      .Iterate({.prefetch = 0}))
                .Next());
  std::vector<WeightedDataset> inputs;
  struct Classes {
    int64_t first, last;
    double weight;
  };
  for (const auto [first, last, weight] :
       {Classes{0, 4, 5}, {5, 7, 3}, {8, 9, 2}}) {
    std::vector<uint8_t> images;
    std::vector<int64_t> labels;
    for (size_t row = 0; row < all.rows(); ++row) {
      const int64_t label = all[1].values<int64_t>()[row];
      if (label < first || label > last) continue;
      const uint8_t* image = &all[0].values<uint8_t>()[row * kPixels];
      images.insert(images.end(), image, image + kPixels);
      labels.push_back(label);
    }
    inputs.push_back(
        {FromArrays(std::to_string(first),
                    {MakeArray("image", std::move(images), {28, 28}),
                     MakeArray("label", std::move(labels))})
             .Shuffle()
             .Repeat(),
         weight});
  }
  return SampleFromDatasets(inputs)
      .Normalize("image", {.scale = 1.0F / 255})
      .Batch(256);
}

// Windows of 2,049 uint16 tokens from three files, mixed 6:3:1, to int32.
inline Dataset MixedTokens(const std::string& folder) {
  std::vector<WeightedDataset> inputs;
  for (const double weight : {6, 3, 1}) {
    const std::string name = "tokens" + std::to_string(inputs.size());
    inputs.push_back(
        {Tokens(absl::StrFormat("%s/%s.bin", folder, name),
                {.name = name, .length = 2049, .dtype = DType::kUint16})
             .Shuffle()
             .Repeat(),
         weight});
  }
  return SampleFromDatasets(inputs).Cast("tokens", DType::kInt32).Batch(64);
}

// JPEG photos, cropped at random to 224 by 224 and flipped.
inline Dataset CroppedPhotos(const std::string& folder) {
  return Files(folder + "/photos", {.format = FileFormat::kClassFolders})
      .Shuffle()
      .Repeat()
      .Image("image",
             {.operations = {RandomResizedCrop{224, 224}, RandomFlip{}}})
      .Batch(64);
}

// Three shuffled sources of 512 MiB in memory, mixed 5:3:2: far more than any
// cache holds.
class MixedRows {
 public:
  Dataset OfSize(int64_t row_bytes) const { return OfShape({row_bytes}); }

  Dataset OfShape(const std::vector<int64_t>& shape) const {
    size_t row_bytes = 1;
    for (const int64_t extent : shape) row_bytes *= extent;
    std::vector<WeightedDataset> inputs;
    for (const double weight : {5, 3, 2}) {
      const Array rows = {{"row", DType::kUint8, shape},
                          &memory_[inputs.size() * kSourceBytes],
                          kSourceBytes / row_bytes * row_bytes};
      inputs.push_back(
          {FromArrays(std::to_string(inputs.size()), {rows}).Shuffle().Repeat(),
           weight});
    }
    return SampleFromDatasets(inputs);
  }

 private:
  static constexpr size_t kSourceBytes = size_t{512} << 20;
  std::vector<uint8_t> memory_ = std::vector<uint8_t>(3 * kSourceBytes, 1);
};

}  // namespace isofeed::bench

#endif  // ISOFEED_BENCH_GPU_WORKLOADS_H_
