// W8 on isofeed, as a JSON line for parquet_peers.py.
// Usage: parquet_bench FOLDER CACHE_BYTES BLOCK WINDOW EPOCHS
// A WINDOW of 0 reads the files in order, and a BLOCK of 0 shuffles them fully.

#include <sys/resource.h>

#include <cstdint>
#include <string>

#include "bench/harness.h"
#include "isofeed/isofeed.h"

namespace isofeed::bench {

namespace {

void Run(const std::string& folder, uint64_t cache_bytes, uint64_t block,
         uint64_t window, uint64_t epochs) {
  const Stopwatch watch;
  Dataset data =
      Files(folder + "/*.parquet",
            {.features = {{"text"}}, .io = {.block_cache_bytes = cache_bytes}});
  if (block == 0) {
    data = data.Shuffle();
  } else if (window > 0) {
    data = data.Shuffle({.block = block, .window = window});
  }
  Iterator iterator = OrDie(data.Batch(256).Iterate({.epochs = epochs}));
  uint64_t rows = 0;
  uint64_t bytes = 0;
  while (const Batch batch = OrDie(iterator.Next())) {
    rows += batch.rows();
    bytes += batch[0].size_bytes();
  }
  const double seconds = watch.seconds();
  rusage usage = {};
  getrusage(RUSAGE_SELF, &usage);
  const auto seconds_of = [](timeval time) {
    return time.tv_sec + time.tv_usec / 1e6;
  };
  absl::PrintF(
      R"({"rows": %d, "bytes": %d, "seconds": %g, "cpu_seconds": %g, "peak_bytes": %d})"
      "\n",
      rows, bytes, seconds,
      seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime),
      usage.ru_maxrss * 1024);
}

}  // namespace

}  // namespace isofeed::bench

int main(int argc, char** argv) {
  if (argc != 6) {
    std::fputs("Usage: parquet_bench FOLDER CACHE_BYTES BLOCK WINDOW EPOCHS\n",
               stderr);
    return 2;
  }
  isofeed::bench::Run(argv[1], std::atoll(argv[2]), std::atoll(argv[3]),
                      std::atoll(argv[4]), std::atoll(argv[5]));
}
