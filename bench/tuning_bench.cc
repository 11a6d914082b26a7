// How threads, the prefetch depth, checksums and recording change the rate.
// Usage: tuning_bench DATA [WORKLOAD...]

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "bench/workloads.h"

namespace isofeed::bench {

namespace {

constexpr int kRounds = 3;
constexpr double kSeconds = 0.15;

std::vector<double> RaceOptions(const Dataset& dataset,
                                const std::vector<IterateOptions>& all,
                                int rounds, double seconds) {
  std::vector<std::function<double()>> contenders;
  contenders.reserve(all.size());
  for (const IterateOptions& options : all)
    contenders.emplace_back([&] { return Rate(dataset, options, seconds); });
  return Race(rounds, contenders);
}

void Sweep(const std::string& name, const Dataset& dataset) {
  const std::vector<std::optional<int>> depths = {std::nullopt, 2, 8, 32, 128};
  cpu_set_t cores;
  sched_getaffinity(0, sizeof(cores), &cores);
  std::vector<IterateOptions> all = {{}};
  for (int threads = 1; threads <= CPU_COUNT(&cores); threads *= 2) {
    for (const std::optional<int> depth : depths) {
      if (name != "W5" || depth <= 8)
        all.push_back({.threads = threads, .prefetch = depth});
    }
  }
  Rate(dataset, {}, 1);
  const std::vector<double> rates = RaceOptions(
      dataset, all, kRounds, name == "W5" ? 4 * kSeconds : kSeconds);
  absl::PrintF(
      "%s, elements a second, at the default depth and then at 2, 8, 32 and "
      "128",
      name);
  for (size_t i = 1; i < all.size(); ++i) {
    if (!all[i].prefetch)
      absl::PrintF("\n  %2d threads (%4.1fx):", all[i].threads,
                   rates[i] / rates[1]);
    absl::PrintF(" %11.0f", rates[i]);
  }
  absl::PrintF("\n  the defaults reach %.0f%% of the best\n",
               100 * rates[0] / *std::max_element(rates.begin(), rates.end()));
}

void CostOfProof(const Dataset& dataset) {
  const std::string path = std::filesystem::temp_directory_path() /
                           ("isofeed-bench-" + std::to_string(getpid()));
  // Short turns on iterators that stay open, as the difference is far smaller
  // than the machine's drift.
  std::vector<Iterator> iterators;
  iterators.push_back(OrDie(dataset.Iterate({.checksums = Checksums::kNone})));
  iterators.push_back(OrDie(dataset.Iterate({.record_to = path})));
  iterators.push_back(
      OrDie(dataset.Iterate({.checksums = Checksums::kOrderAndContent})));
  std::vector<double> recorded, hashed;
  for (int round = 0; round < 101; ++round) {
    std::vector<double> rates;
    for (Iterator& iterator : iterators) {
      Rate(iterator, 0.005);
      rates.push_back(Rate(iterator, 0.02));
    }
    recorded.push_back(rates[1] / rates[0]);
    hashed.push_back(rates[2] / rates[0]);
  }
  std::filesystem::remove(path);
  absl::PrintF(
      "W2: the order checksum and recording cost %.1f%%, and both checksums "
      "%.0f%%\n",
      100 * (1 - Median(recorded)), 100 * (1 - Median(hashed)));
}

}  // namespace

}  // namespace isofeed::bench

int main(int argc, char** argv) {
  if (argc < 2) {
    std::fputs("Usage: tuning_bench DATA [WORKLOAD...]\n", stderr);
    return 2;
  }
  std::vector<std::string> names(argv + 2, argv + argc);
  if (names.empty()) names = {"W1", "W2", "W3", "W4", "W5"};
  for (const std::string& name : names) {
    const isofeed::Dataset dataset = isofeed::bench::Workload(name, argv[1]);
    isofeed::bench::Sweep(name, dataset);
    if (name == "W2") isofeed::bench::CostOfProof(dataset);
    std::fflush(stdout);
  }
}
