// How long rank 0 of 1,024 takes to its first batch of a huge corpus, and in
// how much memory.
//
//   corpus_bench [FILES...]
//
// Each file is a Megatron pair of 400,000 documents of 750 tokens on average,
// so the default counts make 10^8, 10^9 and 2 x 10^10 documents. The files are
// links to four real pairs, whose tokens are holes. Each start is a new process
// with an empty cache.

#include <sys/wait.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "bench/harness.h"
#include "isofeed/isofeed.h"

namespace isofeed::bench {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kDocumentsInFile = 400'000;
constexpr int kRealFiles = 4;
constexpr Replica kRank = {0, 1024};

template <typename T>
void Put(std::ofstream& file, const std::vector<T>& values) {
  file.write(reinterpret_cast<const char*>(values.data()),
             static_cast<std::streamsize>(values.size() * sizeof(T)));
}

void WritePair(const std::string& prefix, uint64_t seed) {
  Rng rng(seed);
  std::vector<int32_t> lengths(kDocumentsInFile);
  std::vector<int64_t> offsets(kDocumentsInFile);
  std::vector<int64_t> documents(kDocumentsInFile + 1);
  int64_t bytes = 0;
  for (size_t i = 0; i < lengths.size(); ++i) {
    lengths[i] = static_cast<int32_t>(1 + rng.Below(1499));
    offsets[i] = std::exchange(bytes, bytes + 2 * int64_t{lengths[i]});
  }
  std::iota(documents.begin(), documents.end(), 0);
  std::ofstream index(prefix + ".idx");
  index.write("MMIDIDX\0\0", 9);
  Put<uint64_t>(index, {1});
  Put<uint8_t>(index, {8});
  Put<uint64_t>(index, {lengths.size(), documents.size()});
  Put(index, lengths);
  Put(index, offsets);
  Put(index, documents);
  std::ofstream(prefix + ".bin").close();
  fs::resize_file(prefix + ".bin", bytes);
}

// The heap, the stacks and the page tables. Mapped files are shared by a node's
// ranks, and left out.
double PrivateMegabytes() {
  std::ifstream status("/proc/self/status");
  double kibibytes = 0;
  for (std::string word; status >> word;) {
    if (double amount = 0;
        (word == "RssAnon:" || word == "VmPTE:") && status >> amount)
      kibibytes += amount;
  }
  return kibibytes * 1024 / 1e6;
}

// `work` returns what must still be alive when the memory is read.
template <typename Work>
void ReportInChild(const char* what, const Work& work) {
  std::fflush(stdout);
  const pid_t child = fork();
  if (child == 0) {
    const Stopwatch watch;
    const auto alive = work();
    Keep(alive);
    absl::PrintF("  %-44s %8.2f s %8.1f MB\n", what, watch.seconds(),
                 PrivateMegabytes());
    std::fflush(stdout);
    _exit(0);
  }
  if (int status = -1;
      child < 0 || waitpid(child, &status, 0) != child || status != 0)
    OrDie(absl::InternalError("a measurement failed"));
}

Iterator AtFirstBatch(const Dataset& job, IterateOptions options) {
  options.replica = kRank;
  Iterator iterator = OrDie(job.Iterate(options));
  if (OrDie(iterator.Next()).rows() != 2)
    OrDie(absl::InternalError("the batch is wrong"));
  return iterator;
}

void Measure(const fs::path& root, int files) {
  const fs::path folder = root / std::to_string(files);
  fs::create_directories(folder / "data");
  for (int file = 0; file < files; ++file) {
    for (const char* extension : {".idx", ".bin"})
      fs::create_symlink(
          root / absl::StrCat(file % kRealFiles, extension),
          folder / absl::StrFormat("data/%06d%s", file, extension));
  }
  const auto documents = [&](const char* node) {
    return Files((folder / "data/*.idx").string(),
                 {.io = {.cache_dir = folder / node,
                         .prepared_dir = folder / "prepared"}});
  };
  const auto pack_first = [&](const char* node) {
    return documents(node).Pack(4096).Shuffle().Batch(2048);
  };
  const auto shuffle_first = [&](const char* node) {
    return documents(node).Shuffle().Pack(4096).Batch(2048);
  };
  const std::string checkpoint = folder / "checkpoint";
  const uint64_t late_step =
      files * kDocumentsInFile * 750 / 4096 / 2048 * 9 / 10;

  absl::PrintF("%.1e documents in %d files\n",
               static_cast<double>(files * kDocumentsInFile), files);
  ReportInChild("prepare", [&] { return OrDie(Prepare(pack_first("a"))); });
  ReportInChild("pack, shuffle: first batch at step 0",
                [&] { return AtFirstBatch(pack_first("b"), {}); });
  ReportInChild("pack, shuffle: first batch 90% into the epoch", [&] {
    return AtFirstBatch(pack_first("c"), {.start_step = late_step});
  });
  ReportInChild("shuffle, pack: scan to step 100, and save", [&] {
    Iterator iterator = AtFirstBatch(shuffle_first("d"), {.start_step = 100});
    OrDie(OrDie(iterator.Save()).Write(checkpoint));
    return iterator;
  });
  ReportInChild("shuffle, pack: first batch from the checkpoint", [&] {
    return AtFirstBatch(shuffle_first("e"),
                        {.resume = OrDie(Checkpoint::Read(checkpoint))});
  });
  fs::remove_all(folder);
}

}  // namespace
}  // namespace isofeed::bench

int main(int argc, char** argv) {
  std::vector<int> counts(argc - 1);
  for (int i = 1; i < argc; ++i) {
    if (absl::SimpleAtoi(argv[i], &counts[i - 1]) && counts[i - 1] >= 10)
      continue;
    absl::FPrintF(stderr, "usage: %s [FILES...], each 10 or more\n", argv[0]);
    return 2;
  }
  if (counts.empty()) counts = {250, 2500, 50'000};
  std::string root =
      std::filesystem::temp_directory_path() / "isofeed-corpus-XXXXXX";
  if (mkdtemp(root.data()) == nullptr)
    isofeed::bench::OrDie(absl::InternalError("cannot create " + root));
  for (int file = 0; file < isofeed::bench::kRealFiles; ++file)
    isofeed::bench::WritePair(absl::StrCat(root, "/", file), file);
  for (const int count : counts) isofeed::bench::Measure(root, count);
  std::filesystem::remove_all(root);
}
