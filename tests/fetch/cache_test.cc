// The caches between a remote file and its readers.

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <set>
#include <thread>

#include "src/base/clock.h"
#include "src/store/fetch/fetcher.h"
#include "src/store/fetch/wanted_ranges.h"
#include "src/store/file.h"
#include "tests/support/batches.h"
#include "tests/support/distant_file_system.h"
#include "tests/support/status.h"

namespace isofeed {
namespace {

using internal::DiskCache;
using internal::OffsetRange;

std::vector<std::string> CacheEntriesIn(const std::string& folder) {
  std::vector<std::string> paths;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file() && entry.path().filename() != "ledger")
      paths.push_back(entry.path());
  }
  return paths;
}

class FetchCache : public testing::Test {
 protected:
  // Reads through a file that is opened anew, and gives the bytes fetched.
  uint64_t Read(OffsetRange range) {
    const std::string path = DistantFileSystem::PathTo(path_);
    const internal::FilePtr file = internal::File::Open(path, path).value();
    EXPECT_TRUE(file->Read(range.begin, range.size(), "a test").value() ==
                bytes_.substr(range.begin, range.size()));
    return distant_.TakeTraffic().bytes;
  }

  TempDir dir_;
  DistantFileSystem distant_;
  std::string bytes_ = NoiseBytes(18 << 20, 1);
  const std::string path_ = dir_.Write("a?token=secret", bytes_);
  const std::string folder_ = distant_.settings().folder;
};

TEST_F(FetchCache, AnotherProcessFetchesOnlyWhatIsMissing) {
  const uint64_t base = internal::kCacheRegionBytes - 150'000;
  EXPECT_EQ(Read({base, base + 100'000}), 100'000);
  distant_.Restart();
  EXPECT_EQ(Read({base + 200'001, base + 300'000}), 99'999);
  distant_.Restart();
  EXPECT_EQ(Read({base + 5'001, base + 290'000}), 100'001);
  distant_.Restart();
  EXPECT_EQ(Read({base, base + 300'000}), 0);
  for (const std::string& path : CacheEntriesIn(folder_))
    EXPECT_THAT(path.substr(folder_.size()),
                testing::MatchesRegex("/[0-9a-f]{32}/[0-9]+-[0-9]+"));
}

TEST_F(FetchCache, AChangedObjectIsNotTakenFromTheCache) {
  Read({0, 100'000});
  bytes_ = NoiseBytes(bytes_.size(), 2);
  dir_.Write("a?token=secret", bytes_);
  EXPECT_EQ(Read({0, 100'000}), 100'000);
}

TEST_F(FetchCache, ADamagedEntryIsFetchedAgain) {
  const std::vector<std::function<void(const std::string&)>> harms = {
      [](const std::string& path) { std::fstream(path).seekp(70'000) << "xx"; },
      [](const std::string& path) { std::filesystem::resize_file(path, 9); },
      [](const std::string& path) {
        std::ofstream(path) << std::string(100'200, '\0');
      }};
  Read({0, 100'000});
  for (const auto& harm : harms) {
    harm(CacheEntriesIn(folder_).at(0));
    distant_.Restart();
    EXPECT_EQ(Read({0, 100'000}), 100'000);
    distant_.Restart();
    EXPECT_EQ(Read({0, 100'000}), 0);
  }
  const std::filesystem::path entry = CacheEntriesIn(folder_).at(0);
  std::filesystem::rename(entry, entry.parent_path() / "100000-200000");
  EXPECT_EQ(Read({100'000, 200'000}), 100'000);
}

TEST_F(FetchCache, ACacheThatCannotBeUsedCostsOnlySpeed) {
  // The reads go backwards, so that nothing is fetched ahead of them.
  Read({2000, 3000});
  // As if a rank had been stopped while it held the lock.
  const internal::OwnedDescriptor ledger(
      open((folder_ + "/ledger").c_str(), O_RDWR));
  ASSERT_EQ(flock(ledger.get(), LOCK_EX), 0);
  EXPECT_EQ(Read({1000, 2000}), 1000);
  EXPECT_EQ(CacheEntriesIn(folder_).size(), 1);

  distant_.settings().folder = path_ + "/below/a/file";
  distant_.Restart();
  EXPECT_EQ(Read({0, 5 << 20}), 5 << 20);
}

TEST_F(FetchCache, KeepsToItsLimitThoughItsLedgerIsLostOrTheLimitLowered) {
  for (const uint64_t limit : {4 << 20, 1 << 20}) {
    distant_.settings().disk_bytes = limit;
    for (uint64_t i = 0; i < 60; ++i) {
      distant_.Restart();
      if (i == 50) std::ofstream(folder_ + "/ledger") << std::string(16, '\0');
      Read({i * 200'000, i * 200'000 + 110'000});
      ASSERT_LE(BytesOnDisk(folder_), limit);
    }
    EXPECT_GT(BytesOnDisk(folder_), limit / 2);
  }
}

TEST(DiskCache, EvictsWhatIsNeededLatest) {
  const TempDir dir;
  constexpr uint64_t kBytes = 100'000;
  std::vector<std::byte> bytes(kBytes);
  const int64_t now = internal::ClockNanoseconds(CLOCK_REALTIME);
  const auto store = [&](DiskCache& cache, uint64_t entry, int64_t minutes) {
    DiskCache::Request request = {{},
                                  {entry * kBytes, (entry + 1) * kBytes},
                                  bytes.data(),
                                  now + minutes * 60'000'000'000};
    DiskCache::Claim claim = cache.ReadOrClaim(request);
    cache.Commit(request, std::move(claim));
    // Sweeps keep a distance.
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  };
  DiskCache earlier_job(dir.path(), 20 * kBytes);
  store(earlier_job, 100, 0);
  DiskCache cache(dir.path(), 20 * kBytes);
  store(cache, 101, 0);
  for (uint64_t i = 0; i < 40; ++i) store(cache, i * 7 % 40, 1 + i * 7 % 40);
  std::set<uint64_t> kept;
  for (const std::filesystem::path path : CacheEntriesIn(dir.path()))
    kept.insert(std::stoull(path.filename()) / kBytes);
  EXPECT_THAT(kept, testing::IsSupersetOf({0, 1, 2, 3, 4, 5, 6, 7, 8, 9}));
  EXPECT_LT(*kept.rbegin(), 100);
}

TEST_F(FetchCache, ARankWaitsForAnothersRequestUnlessThatOneDies) {
  for (const bool dies : {false, true}) {
    distant_.RestartCold();
    std::array<int, 2> started = {};
    ASSERT_EQ(pipe(started.data()), 0);
    const pid_t child = fork();
    if (child == 0) {
      distant_.Restart();
      distant_.SetHook([&](const std::string&, OffsetRange) {
        close(started[1]);
        std::this_thread::sleep_for(
            std::chrono::milliseconds(dies ? 9000 : 200));
        return absl::OkStatus();
      });
      _exit(Read({0, 300'000}) == 300'000 ? 0 : 1);
    }
    close(started[1]);
    char end = 0;
    EXPECT_EQ(read(started[0], &end, 1), 0);
    close(started[0]);
    if (dies) kill(child, SIGKILL);
    EXPECT_EQ(Read({1000, 200'000}), dies ? 199'000 : 0);
    waitpid(child, nullptr, 0);
  }
}

TEST(FetchSettings, ABadVariableIsNamedWithAFix) {
  setenv("ISOFEED_FETCH_CACHE_BYTES", "10G", 1);
  EXPECT_THAT(ErrorOf(internal::FetchSettingsFromEnvironment()),
              Mentions("ISOFEED_FETCH_CACHE_BYTES is \"10G\"; give a whole"));
  setenv("ISOFEED_FETCH_CACHE_BYTES", "10000000000", 1);
  EXPECT_EQ(internal::FetchSettingsFromEnvironment().value().disk_bytes,
            10'000'000'000);
  unsetenv("ISOFEED_FETCH_CACHE_BYTES");
}

TEST(WantedRanges, JoinsNearRangesOfOneObjectUpToALimit) {
  const internal::Stamp a = {1, 1};
  internal::WantedRanges wanted;
  wanted.Add({1, 0}, {{0, 900'000}, 9});
  wanted.Add({1, 2}, {{0, 900'000}, 9});
  wanted.Add(a, {{100'000, 101'000}, 1});
  wanted.Add(a, {{110'000, 120'000}, 2});
  wanted.Add(a, {{115'000, 130'000}, 3});
  wanted.Add(a, {{140'000, 150'000}, 4});
  wanted.Add(a, {{300'000, 310'000}, 5});
  EXPECT_EQ(wanted.bytes(), 1'841'000);
  const auto joined = wanted.Join(a, {{120'000, 121'000}, 0}, 1 << 20);
  EXPECT_EQ(joined.range, (OffsetRange{100'000, 150'000}));
  EXPECT_EQ(joined.last_step, 4);
  EXPECT_EQ(wanted.Join(a, {{120'000, 121'000}, 0}, 25'000).range,
            (OffsetRange{120'000, 145'000}));
  wanted.Remove(a, {100'500, 145'000});
  wanted.Remove(a, {302'000, 303'000});
  EXPECT_EQ(wanted.bytes(), 1'814'500);
}

}  // namespace
}  // namespace isofeed
