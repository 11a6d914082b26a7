// The cost of planning, seeking, resuming and recording, on one thread and with
// no payloads.

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "bench/harness.h"
#include "isofeed/isofeed.h"

namespace isofeed::bench {

namespace {

constexpr int kRounds = 5;

// Documents with log-normal lengths, whose median is 400.
class LogNormalDocuments : public Source {
 public:
  Schema schema() const override {
    return {{"tokens", DType::kUint16, {kVariable}}};
  }
  uint64_t size() const override { return 2'000'000; }

  std::optional<uint64_t> Length(size_t /*feature*/,
                                 uint64_t record) const override {
    return 1 + static_cast<uint64_t>(std::exp(Rng(1, record).Normal(6, 1)));
  }

  absl::Status Read(absl::Span<const uint64_t> records,
                    absl::Span<RowWriter> rows) const override {
    for (size_t i = 0; i < rows.size(); ++i)
      rows[i].Write<uint16_t>(0, static_cast<int64_t>(*Length(0, records[i])));
    return absl::OkStatus();
  }
};

Dataset MixtureOf(int sources, uint64_t records) {
  std::vector<WeightedDataset> inputs;
  inputs.reserve(sources);
  for (int i = 0; i < sources; ++i)
    inputs.push_back(
        {Range(records, {std::to_string(i)}).Shuffle().Repeat(), 1.0 + i % 7});
  return SampleFromDatasets(inputs);
}

// The median time to plan the steps of `options`, from a new iterator.
double Seconds(const Dataset& dataset, IterateOptions options) {
  options.threads = 1;
  options.prefetch = 0;
  OrDie(dataset.schema());
  return Race(kRounds, {[&] {
                const Stopwatch watch;
                Iterator iterator = OrDie(dataset.IterateOrder(options));
                while (OrDie(iterator.Next())) {
                }
                return watch.seconds();
              }})[0];
}

double MicrosecondsAStep(const Dataset& dataset, Replica replica,
                         uint64_t steps) {
  return 1e6 *
         (Seconds(dataset, {.replica = replica, .steps = steps + 1}) -
          Seconds(dataset, {.replica = replica, .steps = 1})) /
         steps;
}

double PeakMegabytes() {
  rusage usage = {};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss / 1e3;
}

Checkpoint CheckpointAt(const Dataset& dataset, uint64_t step) {
  Iterator iterator =
      OrDie(dataset.IterateOrder({.start_step = step - 1, .steps = 1}));
  OrDie(iterator.Next());
  return OrDie(iterator.Save());
}

// It comes first, so that the process's peak memory is its own.
void Seeking() {
  const Stopwatch watch;
  const Dataset mixture = MixtureOf(100, 1'000'000'000'000).Batch(1024);
  OrDie(mixture.schema());
  const double build = watch.seconds();
  double worst = 0;
  for (uint64_t step = 1; step < 1'000'000'000'000'000; step *= 37)
    worst = std::max(worst, Seconds(mixture, {.start_step = step, .steps = 1}));
  absl::PrintF(
      "any step of 100 mixed sources of 10^12 records: %.2f ms, after %.2f ms "
      "to build; the process peaks at %.0f MB\n",
      1e3 * worst, 1e3 * build, PeakMegabytes());
}

void Indexed() {
  const Dataset shuffled = Range(10'000'000).Shuffle().Batch(1024);
  absl::PrintF(
      "shuffled order: %.0fM indices/s, or %.0fM with the order checksum\n",
      10 / Seconds(shuffled, {.checksums = Checksums::kNone}),
      10 / Seconds(shuffled, {}));
  absl::PrintF(
      "a shuffle after a mixture: %.2f us an element\n",
      Seconds(MixtureOf(3, 1'000'000).Take(10'000'000).Shuffle().Batch(1000),
              {.steps = 100}) *
          10);
}

void Storing() {
  const Dataset mixture = MixtureOf(3, 1'000'000'000).Batch(512);
  const std::string bytes = CheckpointAt(mixture, 1'000'000'000).ToBytes();
  absl::PrintF(
      "a checkpoint of three mixed sources: %d bytes; restoring it at step "
      "10^9: %.2f ms\n",
      bytes.size(),
      1e3 * Seconds(mixture, {.steps = 2,
                              .resume = OrDie(Checkpoint::FromBytes(bytes))}));

  const std::string path = std::filesystem::temp_directory_path() /
                           ("isofeed-bench-" + std::to_string(getpid()));
  Seconds(Range(1'000'000).Shuffle().Batch(256), {.record_to = path});
  absl::PrintF(
      "a recording of a million shuffled records: %.2f bytes an element\n",
      std::filesystem::file_size(path) / 1e6);
  std::filesystem::remove(path);
}

void Scanned(const Dataset& documents, const Dataset& packed) {
  const PackOptions best_fit = {
      .method = PackOptions::Method::kBestFit,
      .long_documents = PackOptions::LongDocuments::kSplit};
  const Dataset fitted = documents.Shuffle().Pack(2048, best_fit).Batch(256);
  const auto report = [](const char* name, const Dataset& dataset) {
    absl::PrintF(
        "%s: %.0fM shuffled documents/s, or %.0fM with the order checksum\n",
        name, 2 / Seconds(dataset, {.checksums = Checksums::kNone}),
        2 / Seconds(dataset, {}));
  };
  report("filter", documents.Shuffle().FilterByLength("", 300).Batch(256));
  report("pack", documents.Shuffle().Pack(2048).Batch(256));
  report("pack by best fit", fitted);
  report("buckets", documents.Shuffle().BucketBySequenceLength(
                        {.boundaries = {128, 256, 512, 1024, 2048},
                         .batch_sizes = {512, 256, 128, 64, 32, 16}}));
  report("batches by length", documents.Shuffle().BatchByLength(1 << 18));

  uint64_t tokens = 0;
  Iterator iterator = OrDie(fitted.IterateOrder());
  while (const Batch batch = OrDie(iterator.Next())) {
    for (const RecordRef& record : batch.records()) tokens += record.length;
  }
  absl::PrintF("best-fit rows of 2,048: %.2f%% full\n",
               100.0 * tokens / (2048 * iterator.tally().elements));

  for (const uint64_t step : {10, 1000, 100'000}) {
    const Checkpoint saved = CheckpointAt(packed.Batch(256), step);
    absl::PrintF(
        "resuming a packed run at step %d: %.2f ms, from %d bytes\n", step,
        1e3 * Seconds(packed.Batch(256), {.steps = 2, .resume = saved}),
        saved.ToBytes().size());
  }
}

void Scaling(const Dataset& packed) {
  constexpr uint64_t kRowsEach = 64;
  absl::PrintF(
      "one replica's step of %d rows, in us:\n  replicas    mixed   packed   "
      "with as many lanes\n",
      kRowsEach);
  for (const int count : {8, 16, 128, 1024, 16384}) {
    const Replica replica = {count / 2, count};
    absl::PrintF(
        "  %8d %8.1f %8.0f %8.1f\n", count,
        MicrosecondsAStep(MixtureOf(3, 1'000'000'000).Batch(kRowsEach * count),
                          replica, 2000),
        MicrosecondsAStep(packed.Batch(kRowsEach * count), replica,
                          2 + 8192 / count),
        MicrosecondsAStep(packed.Batch(kRowsEach * count).WithLanes(count),
                          replica, 2000));
  }
  absl::PrintF("   sources    mixed, on 1,024 replicas\n");
  for (const int sources : {2, 10, 100, 1000, 10'000})
    absl::PrintF("  %8d %8.1f\n", sources,
                 MicrosecondsAStep(
                     MixtureOf(sources, 1'000'000'000).Batch(kRowsEach * 1024),
                     {512, 1024}, 2000));
}

}  // namespace

}  // namespace isofeed::bench

int main() {
  namespace bench = isofeed::bench;
  bench::Seeking();
  bench::Indexed();
  bench::Storing();
  const isofeed::Dataset documents = isofeed::FromSource(
      "documents", std::make_shared<bench::LogNormalDocuments>());
  const isofeed::Dataset packed = documents.Shuffle().Repeat().Pack(2048);
  bench::Scanned(documents, packed);
  bench::Scaling(packed);
}
