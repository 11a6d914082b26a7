#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <random>
#include <thread>

#include "src/base/descriptor.h"
#include "tests/support/batches.h"
#include "tests/support/distant_file_system.h"
#include "tests/support/status.h"

namespace isofeed {
namespace {

TEST(KilledRanks, ShareASmallCacheAndEndOnTheRightChecksums) {
  constexpr int kRanks = 8;
  constexpr int kKills = 40;
  constexpr int64_t kRecordBytes = 50'000;
  constexpr uint64_t kFileBytes = 100 * kRecordBytes;
  const TempDir dir;
  for (int i = 0; i < 8; ++i)
    dir.Write(absl::StrCat("data/", i), NoiseBytes(kFileBytes, i));
  DistantFileSystem distant;
  const uint64_t limit = distant.settings().disk_bytes = 8 * kFileBytes / 10;
  distant.settings().ahead_bytes = 1 << 20;
  distant.SetDelay(std::chrono::milliseconds(3));
  const std::string cache = distant.settings().folder;

  const auto start = [&](const std::string& folder, int rank) {
    return Files(folder + "/*",
                 {.name = "r",
                  .format = FileFormat::kFixedLength,
                  .features = {{"x", DType::kUint8, {kRecordBytes}}}})
        .Shuffle()
        .Batch(32)
        .Iterate({.replica = {rank, kRanks},
                  .threads = 2,
                  .epochs = 2,
                  .checksums = Checksums::kOrderAndContent})
        .value();
  };
  std::vector<Tally> expected;
  for (int rank = 0; rank < kRanks; ++rank) {
    Iterator local = start(dir / "data", rank);
    Drain(local);
    expected.push_back(local.tally());
  }
  const auto launch = [&](int rank) {
    if (const pid_t child = fork(); child != 0) return child;
    distant.Restart();
    Iterator iterator = start(DistantFileSystem::PathTo(dir / "data"), rank);
    Drain(iterator);
    _exit(iterator.tally() == expected[rank] ? 0 : 1);
  };
  // While the ledger is locked no file is added, so the sum is of one moment.
  const auto cached_bytes = [&]() -> uint64_t {
    const internal::OwnedDescriptor ledger(
        open((cache + "/ledger").c_str(), O_RDONLY));
    return flock(ledger.get(), LOCK_EX) == 0 ? BytesOnDisk(cache) : 0;
  };

  std::vector<pid_t> ranks(kRanks);
  for (int rank = 0; rank < kRanks; ++rank) ranks[rank] = launch(rank);
  std::mt19937 random(1);
  uint64_t most_cached = 0;
  for (int kills = 0; kills < kKills;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(random() % 50));
    most_cached = std::max(most_cached, cached_bytes());
    const int rank = random() % kRanks;
    kill(ranks[rank], SIGKILL);
    int status = -1;
    waitpid(ranks[rank], &status, 0);
    const bool killed = WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
    EXPECT_TRUE(killed || status == 0) << status;
    kills += killed ? 1 : 0;
    ranks[rank] = launch(rank);
  }
  for (const pid_t rank : ranks) {
    int status = -1;
    waitpid(rank, &status, 0);
    EXPECT_EQ(status, 0);
    most_cached = std::max(most_cached, cached_bytes());
  }
  EXPECT_LE(most_cached, limit);
  EXPECT_GT(most_cached, limit / 2);
}

}  // namespace
}  // namespace isofeed
