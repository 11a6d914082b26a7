// Runs one pipeline on several thread and replica counts, and shows that the
// checksums of what it delivers agree. Usage: demo [FASHION_MNIST_FOLDER]

#include <isofeed/isofeed.h>

#include <chrono>
#include <cstdio>
#include <exception>
#include <string>
#include <vector>

#include "fashion_mnist.h"
#include "or_throw.h"

namespace example {

namespace {

constexpr uint64_t kBatchSize = 256;
constexpr uint64_t kSteps = 1000;

isofeed::Dataset Pipeline(const std::string& folder) {
  const isofeed::Dataset train = FashionMnist(folder, "train");
  const isofeed::Dataset mixture = isofeed::SampleFromDatasets(
      {{train.Take(40'000).Shuffle().Repeat(), 0.5},
       {train.Skip(40'000).Shuffle().Repeat(), 0.3},
       {FashionMnist(folder, "t10k").Shuffle().Repeat(), 0.2}});
  return Augment(mixture)
      .Normalize("image", {.scale = 1.0F / 255})
      .Batch(kBatchSize);
}

struct Layout {
  isofeed::Device device = {};
  int threads = 1;
  int replicas = 1;
  // If not 0, the run stops halfway and resumes on this many replicas.
  int resumed_replicas = 0;
};

std::vector<Layout> Layouts() {
  const isofeed::Device host;
  std::vector<Layout> layouts = {{host, 1, 1}, {host, 2, 1},  {host, 2, 2},
                                 {host, 7, 3}, {host, 16, 8}, {host, 2, 2, 5}};
  if (isofeed::CudaDeviceCount() > 0) {
    const isofeed::Device gpu = isofeed::Cuda(0);
    layouts.insert(layouts.end(),
                   {{gpu, 2, 1}, {gpu, 16, 1}, {gpu, 7, 3}, {gpu, 7, 2, 5}});
  }
  return layouts;
}

// Prints one line of the table, and returns what was delivered.
isofeed::Tally Run(const isofeed::Dataset& data, const Layout& layout) {
  isofeed::IterateOptions options = {
      .seed = 42,
      .replica = {isofeed::kAllReplicas, layout.replicas},
      .device = layout.device,
      .threads = layout.threads,
      .steps = kSteps,
      .checksums = isofeed::Checksums::kOrderAndContent};
  std::string replicas = std::to_string(layout.replicas);
  isofeed::Iterator iterator = OrThrow(data.Iterate(options));
  const auto start = std::chrono::steady_clock::now();
  if (layout.resumed_replicas != 0) {
    while (iterator.steps() < kSteps / 2) OrThrow(iterator.NextAll());
    options.resume = OrThrow(iterator.Save());
    options.replica.count = layout.resumed_replicas;
    iterator = OrThrow(data.Iterate(options));
    replicas += " then " + std::to_string(layout.resumed_replicas);
  }
  while (!OrThrow(iterator.NextAll()).empty()) {
  }
  const std::chrono::duration<double> time =
      std::chrono::steady_clock::now() - start;

  const isofeed::Tally tally = OrThrow(iterator.JobTally());
  std::printf("%-6s  %7d  %8s  %s  %s  %9.0f\n",
              layout.device.is_cuda() ? "GPU" : "CPU", layout.threads,
              replicas.c_str(), tally.order.ToHex().c_str(),
              tally.content.ToHex().c_str(), tally.elements / time.count());
  std::fflush(stdout);
  return tally;
}

bool AllAgree(const std::string& folder) {
  const isofeed::Dataset data = Pipeline(folder);
  const isofeed::Schema schema = OrThrow(data.schema());
  std::printf(
      "Fashion-MNIST as three shuffled sources, mixed 5:3:2, moved and "
      "mirrored at random.\n"
      "%lu global batches of %lu rows of %s.\n\n",
      kSteps, kBatchSize, isofeed::ToString(schema).c_str());
  std::printf("%-6s  %7s  %8s  %-32s  %-32s  %9s\n", "device", "threads",
              "replicas", "order checksum", "content checksum", "images/s");
  std::vector<isofeed::Tally> tallies;
  for (const Layout& layout : Layouts()) tallies.push_back(Run(data, layout));

  bool agree = tallies[0].elements == kSteps * kBatchSize;
  for (const isofeed::Tally& tally : tallies) agree &= tally == tallies[0];
  std::printf(
      "\n\"2 then 5\" saved a checkpoint halfway, and resumed on 5 "
      "replicas.\n");
  if (isofeed::CudaDeviceCount() == 0)
    std::printf("No GPU was found, so all runs used the CPU.\n");
  std::printf(agree ? "All %zu runs agree: the same bytes in the same order.\n"
                    : "The %zu runs DISAGREE.\n",
              tallies.size());
  return agree;
}

}  // namespace

}  // namespace example

int main(int argc, char** argv) {
  try {
    return example::AllAgree(argc > 1 ? argv[1] : example::kFashionMnistFolder)
               ? 0
               : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr,
                 "demo: %s\nUsage: demo [FOLDER]. The default folder is that "
                 "of the package dataset-fashion-mnist.\n",
                 error.what());
    return 2;
  }
}
