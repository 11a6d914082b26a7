// Rows with labels, against W4. Usage: labels_bench DATA_DIR

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "bench/workloads.h"

namespace isofeed::bench {

namespace {

namespace fs = std::filesystem;

constexpr int64_t kRow = kWindow - 1;

LabelOptions NarrowLabels() { return {.dtype = DType::kInt32}; }

template <typename T>
void Put(std::ofstream& file, const std::vector<T>& values) {
  file.write(reinterpret_cast<const char*>(values.data()),
             static_cast<std::streamsize>(values.size() * sizeof(T)));
}

// Writes a Megatron index that makes one of W4's files a list of documents.
// Their lengths are log-normal with a median of 400, as in order_bench.
Dataset Documents(const fs::path& data, const fs::path& scratch, int index) {
  const std::string name = "tokens" + std::to_string(index);
  fs::create_symlink(fs::absolute(data / (name + ".bin")),
                     scratch / (name + ".bin"));
  const auto tokens =
      static_cast<int64_t>(fs::file_size(data / (name + ".bin")) / 2);
  std::vector<int32_t> lengths;
  std::vector<int64_t> offsets;
  Rng rng(index);
  for (int64_t at = 0; at < tokens; at += lengths.back()) {
    offsets.push_back(2 * at);
    lengths.push_back(static_cast<int32_t>(std::min(
        tokens - at, 1 + static_cast<int64_t>(std::exp(rng.Normal(6, 1))))));
  }
  std::vector<int64_t> documents(lengths.size() + 1);
  std::iota(documents.begin(), documents.end(), 0);

  constexpr uint8_t kUint16Code = 8;
  std::ofstream file(scratch / (name + ".idx"), std::ios::binary);
  file.write("MMIDIDX\0\0", 9);
  Put<uint64_t>(file, {1});
  Put<uint8_t>(file, {kUint16Code});
  Put<uint64_t>(file, {lengths.size(), documents.size()});
  Put(file, lengths);
  Put(file, offsets);
  Put(file, documents);
  return Files((scratch / (name + ".idx")).string(),
               {.name = name, .feature = "tokens"});
}

Dataset LabelledWindows(const fs::path& data, int index) {
  const std::string name = "tokens" + std::to_string(index);
  return Tokens((data / (name + ".bin")).string(), {.name = name,
                                                    .length = kRow,
                                                    .dtype = DType::kUint16,
                                                    .labels = NarrowLabels()});
}

void Run(const fs::path& data, const fs::path& scratch) {
  const std::vector<double> weights = {6, 3, 1};
  const Dataset mixed =
      Mixed({Documents(data, scratch, 0), Documents(data, scratch, 1),
             Documents(data, scratch, 2)},
            weights);
  const Dataset packed = mixed.Pack(kRow, {.labels = NarrowLabels()});
  const std::vector<std::pair<const char*, Dataset>> cases = {
      {"packed: tokens and labels", packed.Select({"tokens", "labels"})},
      {"packed: those and cu_seqlens",
       mixed.Pack(kRow, {.labels = NarrowLabels(), .cu_seqlens = true})
           .Select({"tokens", "labels", "segment_lengths"})},
      {"packed: tokens, labels and positions",
       packed.Select({"tokens", "labels", "positions"})},
      {"packed: all five features", packed},
      {"packed: tokens and labels as int64",
       mixed.Pack(kRow, {.labels = LabelOptions{}})
           .Select({"tokens", "labels"})},
      {"windows: tokens and labels",
       Mixed({LabelledWindows(data, 0), LabelledWindows(data, 1),
              LabelledWindows(data, 2)},
             weights)}};

  // An iterator lives through all the rounds, so that each round finds the
  // files mapped.
  std::vector<Iterator> iterators;
  iterators.push_back(OrDie(Workload("W4", data).Iterate()));
  for (const auto& [name, rows] : cases)
    iterators.push_back(OrDie(rows.Batch(64).Iterate()));
  std::vector<std::function<double()>> contenders;
  contenders.reserve(iterators.size());
  for (Iterator& iterator : iterators) {
    contenders.emplace_back([&iterator] {
      Rate(iterator, 0.1);
      return Rate(iterator, 0.4);
    });
  }
  const std::vector<double> rows = Race(7, contenders);
  absl::PrintF("%-38s %5.2fG tokens/s\n", "W4", rows[0] * kWindow / 1e9);
  for (size_t i = 0; i < cases.size(); ++i)
    absl::PrintF("%-38s %5.2fG tokens/s, %3.0f%% of W4\n", cases[i].first,
                 rows[i + 1] * kRow / 1e9,
                 100 * rows[i + 1] * kRow / (rows[0] * kWindow));
}

}  // namespace

}  // namespace isofeed::bench

int main(int argc, char** argv) {
  if (argc != 2) {
    absl::FPrintF(stderr, "usage: labels_bench DATA_DIR\n");
    return 2;
  }
  const std::filesystem::path scratch =
      std::filesystem::temp_directory_path() /
      ("isofeed-bench-" + std::to_string(getpid()));
  std::filesystem::create_directory(scratch);
  isofeed::bench::Run(argv[1], scratch);
  std::filesystem::remove_all(scratch);
}
