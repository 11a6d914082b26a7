// Usage: files_bench FOLDER [index|cold|memory]...
//
//   index   how fast indexes are built from the page cache
//   cold    shuffled reads from storage, against fio at depth 32
//   memory  what an open source holds, and how that grows with the data
//
// It writes up to 2 GiB into a new folder inside FOLDER, and removes it.

#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "bench/harness.h"
#include "isofeed/isofeed.h"

namespace {

namespace fs = std::filesystem;
using isofeed::FileIo;
using isofeed::Files;
using isofeed::bench::Median;
using isofeed::bench::Stopwatch;

constexpr uint64_t kMiB = 1 << 20;

template <typename T>
std::string BytesOf(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof(T)};
}

std::string WithChecksum(const std::string& bytes) {
  uint32_t crc = ~0U;
  for (const char byte : bytes) {
    crc ^= static_cast<uint8_t>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1) * 0x82F63B78;
  }
  return bytes + BytesOf<uint32_t>(std::rotr(~crc, 15) + 0xA282EAD8);
}

// `size` includes the framing.
std::string TfRecord(size_t size) {
  return WithChecksum(BytesOf<uint64_t>(size - 16)) +
         WithChecksum(std::string(size - 16, 'x'));
}

std::string TarMember(const std::string& name, size_t size) {
  std::string header(512, '\0');
  header.replace(0, name.size(), name);
  header.replace(124, 11, absl::StrFormat("%011o", size));
  int sum = 8 * ' ';
  for (const char byte : header) sum += byte;
  header.replace(148, 6, absl::StrFormat("%06o", sum));
  return header + std::string((size + 511) / 512 * 512, '1');
}

// Two samples, so that repeats of them stay apart.
std::string TarSamples(size_t size) {
  return TarMember("a.cls", 1) + TarMember("a.jpg", size) +
         TarMember("b.cls", 1) + TarMember("b.jpg", size);
}

// Replaces the folder's content with files that repeat `unit`, and returns
// their bytes.
uint64_t WriteShards(const fs::path& folder, int files, uint64_t total,
                     const std::string& unit, const std::string& end = "") {
  fs::remove_all(folder);
  fs::create_directories(folder);
  const uint64_t repeats = total / files / unit.size();
  for (int i = 0; i < files; ++i) {
    std::ofstream out(folder / std::to_string(i), std::ios::binary);
    for (uint64_t k = 0; k < repeats; ++k) out << unit;
    if (!(out << end).flush())
      throw std::runtime_error("cannot write to " + folder.string());
  }
  return files * (repeats * unit.size() + end.size());
}

void DropFromPageCache(const fs::path& folder) {
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const int fd = open(entry.path().c_str(), O_RDONLY);
    fdatasync(fd);
    posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    close(fd);
  }
}

void MeasureIndexing(const fs::path& work) {
  const std::string tar_end(1024, '\0');
  const struct {
    const char* name;
    std::string unit;
    std::string end = {};
  } cases[] = {{"TFRecord, 100 B", TfRecord(100)},
               {"TFRecord, 840 B", TfRecord(840)},
               {"TFRecord, 110 kB", TfRecord(110000)},
               {"WebDataset, 500 B", TarSamples(500), tar_end},
               {"WebDataset, 110 kB", TarSamples(110000), tar_end},
               {"lines, 40 B", std::string(39, 'x') + "\n"},
               {"lines, 2 kB", std::string(1999, 'x') + "\n"}};
  absl::PrintF("%-22s %12s %12s\n", "index of 8 files", "built, GB/s",
               "cached, ms");
  for (const auto& [name, unit, end] : cases) {
    const uint64_t bytes =
        WriteShards(work / "data", 8, 1024 * kMiB, unit, end);
    sync();
    const auto seconds_to_open = [&] {
      const Stopwatch stopwatch;
      isofeed::Inspect((work / "data").string(),
                       {.io = {.cache_dir = work / "cache"}})
          .value();
      return stopwatch.seconds();
    };
    std::vector<double> built;
    std::vector<double> cached;
    for (int run = 0; run < 5; ++run) {
      fs::remove_all(work / "cache");
      built.push_back(seconds_to_open());
      cached.push_back(seconds_to_open());
    }
    absl::PrintF("%-22s %12.1f %12.1f\n", name, bytes / Median(built) / 1e9,
                 Median(cached) * 1e3);
  }
}

// Reads a second with direct I/O, where no block is read twice.
double FioRate(const fs::path& file, size_t block, uint64_t reads) {
  const std::string command = absl::StrFormat(
      "fio --name=cold --filename='%s' --readonly --rw=randread --direct=1 "
      "--ioengine=libaio --iodepth=32 "
      "--bs=%d --io_size=%d --minimal | cut -d';' -f8",
      file.string(), block, reads * block);
  FILE* output = popen(command.c_str(), "r");
  double rate = 0;
  const bool parsed =
      output != nullptr && std::fscanf(output, "%lf", &rate) == 1;
  if (output != nullptr) pclose(output);
  if (!parsed) throw std::runtime_error("fio gave no rate; install it");
  return rate;
}

// Records a second, from the making of the iterator on.
double ColdRate(const fs::path& work, FileIo::Access access, uint64_t reads,
                uint64_t seed) {
  constexpr uint64_t kBatchSize = 64;
  const isofeed::Dataset dataset =
      Files((work / "data").string(),
            {.raw = true, .io = {access, work / "cache"}})
          .Shuffle()
          .Batch(kBatchSize);
  dataset.schema().value();
  DropFromPageCache(work / "data");
  const Stopwatch stopwatch;
  isofeed::Iterator iterator =
      dataset.Iterate({.seed = seed, .steps = reads / kBatchSize}).value();
  while (iterator.Next().value()) {
  }
  return iterator.tally().elements / stopwatch.seconds();
}

// Records are whole pages, so that both read the same blocks. Each run reads
// at most a quarter of the file, so fetching neighbours early gains little.
void MeasureColdReads(const fs::path& work) {
  absl::PrintF("%-10s %12s %18s %18s\n", "cold reads", "fio, 1/s", "AUTO, 1/s",
               "READ, 1/s");
  for (const size_t block : {4 << 10, 16 << 10, 128 << 10}) {
    const uint64_t bytes =
        WriteShards(work / "data", 1, 2048 * kMiB, TfRecord(block));
    const uint64_t reads = std::min<uint64_t>(32768, bytes / block / 4);
    DropFromPageCache(work / "data");
    std::vector<double> fio;
    std::vector<double> mapped;
    std::vector<double> unmapped;
    for (int run = 0; run < 5; ++run) {
      fio.push_back(FioRate(work / "data/0", block, reads));
      mapped.push_back(ColdRate(work, FileIo::Access::kAuto, reads, 2 * run));
      unmapped.push_back(
          ColdRate(work, FileIo::Access::kRead, reads, 2 * run + 1));
    }
    absl::PrintF("%6d KiB %12.0f %11.0f (%3.0f%%) %11.0f (%3.0f%%)\n",
                 block >> 10, Median(fio), Median(mapped),
                 100 * Median(mapped) / Median(fio), Median(unmapped),
                 100 * Median(unmapped) / Median(fio));
  }
}

int64_t HeapBytes() {
  const struct mallinfo2 info = mallinfo2();
  return static_cast<int64_t>(info.uordblks + info.hblkhd);
}

void MeasureMemory(const fs::path& work) {
  absl::PrintF("%-16s %14s %14s\n", "TFRecords", "heap, bytes", "cache, bytes");
  std::vector<std::array<double, 3>> rows;
  for (const uint64_t records : {1'000'000, 10'000'000}) {
    WriteShards(work / "data", 8, records * 100, TfRecord(100));
    fs::remove_all(work / "cache");
    const int64_t before = HeapBytes();
    isofeed::Iterator iterator =
        Files((work / "data").string(), {.io = {.cache_dir = work / "cache"}})
            .Shuffle()
            .Batch(256)
            .Iterate()
            .value();
    while (iterator.Next().value()) {
    }
    const int64_t heap = HeapBytes() - before;
    uint64_t cache = 0;
    for (const fs::directory_entry& entry :
         fs::directory_iterator(work / "cache"))
      cache += entry.file_size();
    absl::PrintF("%-16d %14d %14d\n", records, heap, cache);
    rows.push_back({static_cast<double>(records), static_cast<double>(heap),
                    static_cast<double>(cache)});
  }
  const auto growth = [&](int column) {
    return (rows[1][column] - rows[0][column]) / (rows[1][0] - rows[0][0]);
  };
  absl::PrintF("%-16s %14.2f %14.2f\n", "each further one", growth(1),
               growth(2));
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)(const fs::path&)> parts = {
      {"index", MeasureIndexing},
      {"cold", MeasureColdReads},
      {"memory", MeasureMemory}};
  std::vector<std::string> chosen(argv + std::min(argc, 2), argv + argc);
  if (chosen.empty()) chosen = {"index", "cold", "memory"};
  std::string work =
      argc < 2 ? "" : std::string(argv[1]) + "/files_bench-XXXXXX";
  const auto is_part = [&](const std::string& name) {
    return parts.contains(name);
  };
  if (!std::all_of(chosen.begin(), chosen.end(), is_part) ||
      mkdtemp(work.data()) == nullptr) {
    std::fputs("usage: files_bench WRITABLE_FOLDER [index|cold|memory]...\n",
               stderr);
    return 2;
  }
  int status = 0;
  try {
    for (const std::string& name : chosen) parts.at(name)(work);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "files_bench: %s\n", error.what());
    status = 2;
  }
  std::error_code ignored;
  fs::remove_all(work, ignored);
  return status;
}
