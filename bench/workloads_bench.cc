// One workload on isofeed and as a bare loop, as JSON lines for compare.py.
// Usage: workloads_bench WORKLOAD DATA SECONDS ROUNDS

#include <sched.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <string>
#include <thread>
#include <type_traits>
#include <vector>

#include "absl/strings/str_join.h"
#include "bench/workloads.h"

#ifdef __x86_64__
#define ISOFEED_WIDEST_VECTORS \
  __attribute__((target_clones("arch=x86-64-v4", "avx2", "default")))
#else
#define ISOFEED_WIDEST_VECTORS
#endif

namespace isofeed::bench {

namespace {

ISOFEED_WIDEST_VECTORS void Convert(const uint8_t* in, size_t count,
                                    float* __restrict out) {
  for (size_t i = 0; i < count; ++i) out[i] = in[i] * (1.0F / 255);
}

ISOFEED_WIDEST_VECTORS void Convert(const uint16_t* in, size_t count,
                                    int32_t* __restrict out) {
  for (size_t i = 0; i < count; ++i) out[i] = in[i];
}

void Convert(const uint8_t* in, size_t count, uint8_t* out) {
  std::copy_n(in, count, out);
}

int Cores() {
  cpu_set_t set;
  return sched_getaffinity(0, sizeof(set), &set) == 0 ? CPU_COUNT(&set) : 1;
}

// Each core fills a batch buffer of its own with random rows, over and over. It
// draws with replacement, and hands nothing to anyone.
template <typename Out, typename Fill>
double BareRate(uint64_t source_rows, size_t rows, size_t width, double seconds,
                const Fill& fill) {
  std::atomic<uint64_t> elements = 0;
  std::vector<std::jthread> threads;
  const Stopwatch watch;
  for (int core = Cores(); core > 0; --core) {
    threads.emplace_back([&, state = Rng(core).Bits64()]() mutable {
      std::vector<Out> batch(rows * width);
      uint64_t done = 0;
      for (; watch.seconds() < seconds; done += rows) {
        for (size_t row = 0; row < rows; ++row) {
          state = state * 6364136223846793005 + 1442695040888963407;
          fill((state >> 32) * source_rows >> 32, &batch[row * width]);
        }
        Touch(batch.data(), rows, width * sizeof(Out));
      }
      elements += done;
    });
  }
  threads.clear();
  return static_cast<double>(elements) / watch.seconds();
}

template <typename Out, typename In>
std::function<double()> Gather(std::vector<In> values, size_t rows,
                               size_t width, double seconds) {
  return [=, values = std::move(values)] {
    return BareRate<Out>(values.size() / width, rows, width, seconds,
                         [&](uint64_t row, Out* out) {
                           Convert(&values[row * width], width, out);
                         });
  };
}

std::function<double()> BareLoop(const std::string& name,
                                 const std::string& folder, double seconds) {
  if (name == "W1")
    return [=] {
      return BareRate<int64_t>(10'000'000, 1024, 1, seconds,
                               [](uint64_t row, int64_t* out) { *out = row; });
    };
  if (name == "W2")
    return Gather<float>(ReadAll<uint8_t>(Files(folder + "/fashion_x.npy")),
                         256, 784, seconds);
  if (name == "W3")
    return Gather<uint8_t>(ReadAll<uint8_t>(Files(folder + "/fashion_x.npy")),
                           256, 784, seconds);
  if (name == "W4")
    return Gather<int32_t>(ReadAll<uint16_t>(Concatenate(
                               {TokenSource(folder, 0), TokenSource(folder, 1),
                                TokenSource(folder, 2)})),
                           64, kWindow, seconds);
  return Gather<uint8_t>(std::vector<uint8_t>(size_t{2000} * 224 * 224 * 3, 1),
                         64, 224 * 224 * 3, seconds);
}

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

void Run(const std::string& name, const std::string& folder, double seconds,
         int rounds) {
  const Dataset dataset = Workload(name, folder);
  const std::function<double()> bare = BareLoop(name, folder, seconds);
  std::vector<double> own_rates, bare_rates;
  Rate(dataset, {}, seconds);  // Maps the pages of the files.
  for (int round = 0; round < rounds; ++round) {
    own_rates.push_back(Rate(dataset, {}, seconds));
    bare_rates.push_back(bare());
  }
  absl::PrintF(
      R"({"contender": "isofeed", "variant": "defaults", "rates": [%s], "evidence": %s})"
      "\n",
      absl::StrJoin(own_rates, ", "), Evidence(dataset));
  absl::PrintF(R"({"contender": "bare", "variant": "", "rates": [%s]})"
               "\n",
               absl::StrJoin(bare_rates, ", "));
}

}  // namespace

}  // namespace isofeed::bench

int main(int argc, char** argv) {
  if (argc != 5) {
    std::fputs("Usage: workloads_bench WORKLOAD DATA SECONDS ROUNDS\n", stderr);
    return 2;
  }
  isofeed::bench::Run(argv[1], argv[2], std::atof(argv[3]), std::atoi(argv[4]));
}
