// One contender on one of W1 to W5. bench/turns.py describes how it is driven.
// Usage: workloads_bench WORKLOAD DATA SECONDS isofeed|limit|bare

#include <cstdint>
#include <cstdio>
#include <iostream>
#include <memory>
#include <string>

#include "bench/limits.h"
#include "bench/workloads.h"

namespace isofeed::bench {

namespace {

// What compare.py checks against the other loaders' first batches.
std::string Evidence(const Dataset& dataset) {
  constexpr int kBatches = 8;
  const Feature feature = OrDie(dataset.schema())[0];
  Iterator iterator = OrDie(dataset.Cast(feature.name, DType::kFloat64)
                                .Iterate({.prefetch = 0, .steps = kBatches}));
  double sum = 0;
  size_t rows = 0;
  size_t values = 0;
  while (const Batch batch = OrDie(iterator.Next())) {
    rows = batch.rows();
    values = batch[0].values<double>().size();
    for (const double value : batch[0].values<double>()) sum += value;
  }
  return absl::StrFormat(
      R"({"rows": %d, "values": %d, "dtype": "%s", "mean": %g})", rows, values,
      ToString(feature.dtype), sum / kBatches / values);
}

void TakeTurns(const Contender& contender, const std::string& description,
               double seconds) {
  contender(4 * seconds);  // This maps the pages of the files.
  std::cout << description << std::endl;
  for (std::string line; std::getline(std::cin, line);) {
    const Stopwatch watch;
    const uint64_t elements = contender(seconds);
    std::cout << absl::StrFormat(R"({"elements": %d, "seconds": %f})", elements,
                                 watch.seconds())
              << std::endl;
  }
}

void Run(const std::string& name, const std::string& folder, double seconds,
         const std::string& who) {
  if (who != "isofeed")
    return TakeTurns((who == "limit" ? Limit : BareLoop)(name, folder),
                     R"({"variant": ""})", seconds);
  const Dataset dataset = Workload(name, folder);
  const std::string description = absl::StrFormat(
      R"({"variant": "defaults", "evidence": %s})", Evidence(dataset));
  Iterator iterator = OrDie(dataset.Iterate({.epochs = kEndless}));
  TakeTurns([&](double time) { return Consume(iterator, time); }, description,
            seconds);
}

}  // namespace

}  // namespace isofeed::bench

int main(int argc, char** argv) {
  if (argc != 5) {
    std::fputs(
        "Usage: workloads_bench WORKLOAD DATA SECONDS isofeed|limit|bare\n",
        stderr);
    return 2;
  }
  isofeed::bench::Run(argv[1], argv[2], std::atof(argv[3]), argv[4]);
}
