// How the time to plan grows with the number of sources that run dry, and with
// the number of skipped ranges. Each is measured at two sizes ten times apart,
// so a ratio near 10 is linear growth, and one near 100 is quadratic.

#include <cmath>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "bench/harness.h"
#include "isofeed/isofeed.h"

namespace isofeed::bench {

namespace {

constexpr int kRounds = 3;
constexpr uint64_t kBatchSize = 256;

enum class Weights { kEqual, kVaried, kSteep };

// Sources of 1 to 200 rows, so that ten times the sources have ten times the
// rows. With varied weights the heaviest tend to run dry first, which rescales
// all the others. With steep ones, the sources run dry nearly one at a time.
Dataset DryingMixture(int sources, Weights weights) {
  Rng rng(1);
  std::vector<WeightedDataset> inputs;
  inputs.reserve(sources);
  for (int i = 0; i < sources; ++i) {
    const uint64_t rows = 1 + rng.Below(200);
    double weight = 1;
    if (weights == Weights::kVaried) weight = rng.Uniform(1, 100);
    if (weights == Weights::kSteep) weight = std::pow(1.05, i);
    inputs.push_back({Range(rows, {std::to_string(i)}), weight});
  }
  return SampleFromDatasets(inputs);
}

Iterator Start(const Dataset& dataset, IterateOptions options = {}) {
  options.threads = 1;
  options.prefetch = 0;
  return OrDie(dataset.IterateOrder(options));
}

void Finish(Iterator iterator) {
  while (OrDie(iterator.Next())) {
  }
}

double EpochSeconds(int sources, Weights weights) {
  const Dataset dataset = DryingMixture(sources, weights).Batch(kBatchSize);
  const Stopwatch watch;
  Finish(Start(dataset));
  return watch.seconds();
}

// The first step is left out, as it also finds where every source runs dry.
double ShuffledStepSeconds(int sources) {
  constexpr uint64_t kSteps = 5;
  Iterator iterator = Start(
      DryingMixture(sources, Weights::kVaried).Shuffle().Batch(kBatchSize));
  OrDie(iterator.Next());
  const Stopwatch watch;
  for (uint64_t step = 0; step < kSteps; ++step) OrDie(iterator.Next());
  return watch.seconds() / kSteps;
}

// A job that skips every other step is resumed with its own options, and run to
// its end.
double ResumeSeconds(int ranges) {
  const Dataset dataset = Range(2 * ranges + 2).Batch(1);
  IterateOptions options;
  for (uint64_t step = 1; step < 2 * static_cast<uint64_t>(ranges); step += 2)
    options.skipped_steps.push_back({0, step, step + 1});
  Iterator first = Start(dataset, options);
  OrDie(first.Next());
  options.resume = OrDie(first.Save());
  const Stopwatch watch;
  Finish(Start(dataset, options));
  return watch.seconds();
}

void Compare(const char* what, int size,
             const std::function<double(int)>& seconds) {
  const std::vector<double> times =
      Race(kRounds,
           {[&] { return seconds(size); }, [&] { return seconds(10 * size); }});
  absl::PrintF("%-38s %6d: %8.2f ms %7d: %9.2f ms   ratio %5.1f\n", what, size,
               1e3 * times[0], 10 * size, 1e3 * times[1], times[1] / times[0]);
}

}  // namespace

}  // namespace isofeed::bench

int main() {
  namespace bench = isofeed::bench;
  bench::Compare("epoch, sources of equal weight", 1000, [](int sources) {
    return bench::EpochSeconds(sources, bench::Weights::kEqual);
  });
  bench::Compare("epoch, sources of varied weights", 1000, [](int sources) {
    return bench::EpochSeconds(sources, bench::Weights::kVaried);
  });
  bench::Compare("epoch, sources of steep weights", 1000, [](int sources) {
    return bench::EpochSeconds(sources, bench::Weights::kSteep);
  });
  bench::Compare("step of a shuffle after the sources", 300,
                 bench::ShuffledStepSeconds);
  bench::Compare("resume and finish, skipped ranges", 10'000,
                 bench::ResumeSeconds);
}
