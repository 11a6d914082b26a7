// How memory grows: Verify's with the lines of its logs, a small cache's with
// the size of its source, and the ring's with
// the bytes of a row, for variable rows beside fixed ones.
//
//   growth_memory_bench [LOG_LINES [ROW_BYTES]]
//
// Each is measured at the size given and at ten times that, in a process of its
// own. It uses only the public API, so it also builds against older releases.

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "bench/harness.h"
#include "isofeed/isofeed.h"

namespace isofeed::bench {
namespace {

constexpr int kReplicas = 4;

struct Cost {
  double peak_mib = 0;
  double seconds = 0;
};

Cost MeasureInChild(const std::function<void()>& work) {
  std::fflush(stdout);
  const Stopwatch watch;
  const pid_t child = fork();
  if (child == 0) {
    work();
    _exit(0);
  }
  int status = -1;
  rusage usage = {};
  if (child < 0 || wait4(child, &status, 0, &usage) != child || status != 0)
    OrDie(absl::InternalError("a measurement failed"));
  return {static_cast<double>(usage.ru_maxrss) / 1024, watch.seconds()};
}

Cost MeasureVerify(uint64_t lines, const std::string& folder) {
  const Dataset data = Range(1'000'000).Shuffle().Repeat().Batch(kReplicas);
  const uint64_t steps = lines / kReplicas;
  std::vector<std::string> logs(kReplicas);
  for (int replica = 0; replica < kReplicas; ++replica) {
    logs[replica] = absl::StrCat(folder, "/log-", replica);
    MeasureInChild([&] {
      Iterator iterator = OrDie(
          data.IterateOrder({.replica = {replica, kReplicas}, .steps = steps}));
      ChecksumLog log = OrDie(ChecksumLog::Open(logs[replica], iterator));
      while (const Batch batch = OrDie(iterator.Next())) OrDie(log.Add(batch));
    });
  }
  return MeasureInChild([&] {
    const Verdict verdict = OrDie(Verify(data, logs));
    if (verdict.fault || verdict.steps != steps)
      OrDie(absl::InternalError("the logs did not verify"));
  });
}

// A trainer that is slower than its input, so that the ring fills.
Cost MeasureRing(uint64_t row_bytes, bool variable) {
  const int64_t length = variable ? kVariable : static_cast<int64_t>(row_bytes);
  const Dataset data =
      Range(1200)
          .Map("fill", {{}, {{"bytes", DType::kUint8, {length}}}},
               [=](const Row& /*in*/, RowWriter& out, Rng& /*rng*/) {
                 const auto row = variable ? out.Write<uint8_t>(0, row_bytes)
                                           : out.Write<uint8_t>(0);
                 std::fill(row.begin(), row.end(), uint8_t{1});
                 return absl::OkStatus();
               })
          .Batch(8);
  return MeasureInChild([&] {
    Iterator iterator = OrDie(data.Iterate({.threads = 8}));
    while (const Batch batch = OrDie(iterator.Next()))
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
  });
}

// A million rows pass through a cache of one megabyte.
void ReportCache() {
  absl::PrintF("%-16s %12s\n", "cache: rows", "peak MiB");
  for (const uint64_t rows : {10'000'000, 100'000'000}) {
    const Cost cost = MeasureInChild([&] {
      Iterator iterator =
          OrDie(Range(rows).Cache(1'000'000).Shuffle().Batch(1000).Iterate(
              {.steps = 1000}));
      while (OrDie(iterator.Next())) {
      }
    });
    absl::PrintF("%-16d %12.1f\n", rows, cost.peak_mib);
  }
  absl::PrintF("\n");
}

void ReportVerify(uint64_t lines) {
  std::string folder =
      std::filesystem::temp_directory_path() / "isofeed-growth-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr)
    OrDie(absl::InternalError("cannot create " + folder));
  const Cost small = MeasureVerify(lines, folder);
  const Cost large = MeasureVerify(10 * lines, folder);
  std::filesystem::remove_all(folder);
  absl::PrintF("%-16s %12s %12s\n", "verify: lines", "peak MiB", "seconds");
  absl::PrintF("%-16d %12.1f %12.3f\n", lines, small.peak_mib, small.seconds);
  absl::PrintF("%-16d %12.1f %12.3f\n", 10 * lines, large.peak_mib,
               large.seconds);
  absl::PrintF("%-16s %12.2f %12.2f\n\n", "ratio",
               large.peak_mib / small.peak_mib, large.seconds / small.seconds);
}

void ReportRing(uint64_t row_bytes) {
  absl::PrintF("%-16s %12s %12s %12s\n", "ring: row bytes", "fixed MiB",
               "variable MiB", "ratio");
  std::array<double, 2> fixed = {}, variable = {};
  for (size_t i = 0; i < 2; ++i, row_bytes *= 10) {
    fixed[i] = MeasureRing(row_bytes, /*variable=*/false).peak_mib;
    variable[i] = MeasureRing(row_bytes, /*variable=*/true).peak_mib;
    absl::PrintF("%-16d %12.1f %12.1f %12.2f\n", row_bytes, fixed[i],
                 variable[i], variable[i] / fixed[i]);
  }
  absl::PrintF("%-16s %12.2f %12.2f\n", "ratio", fixed[1] / fixed[0],
               variable[1] / variable[0]);
}

}  // namespace
}  // namespace isofeed::bench

int main(int argc, char** argv) {
  uint64_t lines = 400'000;
  uint64_t row_bytes = 100'000;
  if (argc > 3 || (argc > 1 && !absl::SimpleAtoi(argv[1], &lines)) ||
      (argc > 2 && !absl::SimpleAtoi(argv[2], &row_bytes))) {
    absl::FPrintF(stderr, "usage: %s [LOG_LINES [ROW_BYTES]]\n", argv[0]);
    return 2;
  }
  isofeed::bench::ReportVerify(lines);
  isofeed::bench::ReportCache();
  isofeed::bench::ReportRing(row_bytes);
}
