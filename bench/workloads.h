#ifndef ISOFEED_BENCH_WORKLOADS_H_
#define ISOFEED_BENCH_WORKLOADS_H_

// The five workloads that docs/benchmarks.md describes, as isofeed runs them.

#include <cstdint>
#include <string>
#include <vector>

#include "bench/harness.h"
#include "isofeed/isofeed.h"

namespace isofeed::bench {

inline constexpr uint64_t kRangeSize = 10'000'000;
inline constexpr size_t kRangeBatch = 1024;
inline constexpr int64_t kWindow = 2049;

inline Dataset Mixed(const std::vector<Dataset>& sources,
                     const std::vector<double>& weights) {
  std::vector<WeightedDataset> inputs;
  inputs.reserve(sources.size());
  for (size_t i = 0; i < sources.size(); ++i)
    inputs.push_back({sources[i].Shuffle().Repeat(), weights[i]});
  return SampleFromDatasets(inputs);
}

// All the values of a dataset's only feature, which fits in one batch.
template <typename T>
std::vector<T> ReadAll(const Dataset& dataset) {
  Iterator iterator = OrDie(
      dataset.Batch(OrDie(dataset.StepsInEpoch())).Iterate({.prefetch = 0}));
  const Batch batch = OrDie(iterator.Next());
  return {batch[0].values<T>().begin(), batch[0].values<T>().end()};
}

inline Dataset FashionSource(const std::string& folder, int64_t first_label,
                             int64_t last_label) {
  const auto pixels = ReadAll<uint8_t>(Files(folder + "/fashion_x.npy"));
  const auto labels = ReadAll<int64_t>(Files(folder + "/fashion_y.npy"));
  std::vector<uint8_t> own_pixels;
  std::vector<int64_t> own_labels;
  for (size_t i = 0; i < labels.size(); ++i) {
    if (labels[i] < first_label || labels[i] > last_label) continue;
    own_pixels.insert(own_pixels.end(), &pixels[i * 784],
                      &pixels[i * 784] + 784);
    own_labels.push_back(labels[i]);
  }
  return FromArrays("from " + std::to_string(first_label),
                    {MakeArray("image", std::move(own_pixels), {28, 28}),
                     MakeArray("label", std::move(own_labels))});
}

inline Dataset TokenSource(const std::string& folder, int index) {
  const std::string name = "tokens" + std::to_string(index);
  return Tokens(folder + "/" + name + ".bin",
                {.name = name, .length = kWindow, .dtype = DType::kUint16});
}

inline Dataset Photos(const std::string& folder) {
  return Files(folder + "/jpeg", {.format = FileFormat::kClassFolders});
}

inline ImageOptions CropAndFlip() {
  return {.operations = {RandomResizedCrop{224, 224}, RandomFlip{}}};
}

// Run each for endless epochs.
inline Dataset Workload(const std::string& name, const std::string& folder) {
  if (name == "W1") return Range(kRangeSize).Shuffle().Batch(kRangeBatch);
  if (name == "W2")
    return Mixed({FashionSource(folder, 0, 4), FashionSource(folder, 5, 7),
                  FashionSource(folder, 8, 9)},
                 {5, 3, 2})
        .Normalize("image", {.scale = 1.0F / 255})
        .Batch(256);
  if (name == "W3")
    return Files(folder + "/fashion-*.tfrecord",
                 {.features = {{"image", DType::kUint8, {28, 28}},
                               {"label", DType::kInt64}}})
        .Shuffle()
        .Repeat()
        .Batch(256);
  if (name == "W4")
    return Mixed({TokenSource(folder, 0), TokenSource(folder, 1),
                  TokenSource(folder, 2)},
                 {6, 3, 1})
        .Cast("", DType::kInt32)
        .Batch(64);
  if (name != "W5")
    OrDie(absl::InvalidArgumentError("there is no workload \"" + name +
                                     "\"; use W1 to W5"));
  return Photos(folder)
      .Shuffle()
      .Repeat()
      .Image("image", CropAndFlip())
      .Batch(64);
}

// What every contender's consumer does: it reads one value of each row.
inline void Touch(const void* data, size_t rows, size_t row_bytes) {
  uint64_t sum = 0;
  for (size_t row = 0; row < rows; ++row)
    sum += static_cast<const uint8_t*>(data)[row * row_bytes];
  Keep(sum);
}

// Takes batches for about `seconds`, and gives the number of their elements.
inline uint64_t Consume(Iterator& iterator, double seconds) {
  const Stopwatch watch;
  uint64_t elements = 0;
  for (uint64_t steps = 1, check_at = 1;; ++steps) {
    const Batch batch = OrDie(iterator.Next());
    Touch(batch[0].data, batch.rows(), batch[0].size_bytes() / batch.rows());
    elements += batch.rows();
    if (steps < check_at) continue;
    if (watch.seconds() >= seconds) return elements;
    check_at += 1 + steps / 64;
  }
}

// Elements a second, over about `seconds`.
inline double Rate(Iterator& iterator, double seconds) {
  const Stopwatch watch;
  const uint64_t elements = Consume(iterator, seconds);
  return static_cast<double>(elements) / watch.seconds();
}

// The same for a new iterator, once what it loaded at its start is used up.
inline double Rate(const Dataset& dataset, IterateOptions options,
                   double seconds) {
  options.epochs = kEndless;
  Iterator iterator = OrDie(dataset.Iterate(options));
  Rate(iterator, seconds / 4);
  return Rate(iterator, seconds);
}

}  // namespace isofeed::bench

#endif  // ISOFEED_BENCH_WORKLOADS_H_
