// What loading threads share besides the ring. It stands here because
// ThreadSanitizer runs this folder.

#include <sys/resource.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "isofeed/isofeed.h"
#include "src/store/block_cache.h"
#include "tests/support/batches.h"
#include "tests/support/status.h"
#include "tests/support/temp_dir.h"
#include "tests/support/thresholds.h"

namespace isofeed {
namespace {

using internal::BlockCache;

struct TenKilobytes final : BlockCache::Block {
  uint64_t bytes() const override { return 10'000; }
};

TEST(BlockCache, EvictsTheLeastRecentBlockThatIsNotPinned) {
  BlockCache cache(25'000);
  std::vector<uint64_t> made;
  const auto get = [&](uint64_t key) {
    return cache
        .Get({0, key},
             [&] {
               return made.push_back(key), std::make_shared<TenKilobytes>();
             })
        .value();
  };
  const BlockCache::Pin pinned = get(1);
  for (const uint64_t key : {2, 3, 3, 1, 2}) get(key);
  EXPECT_THAT(made, testing::ElementsAre(1, 2, 3, 2));
  EXPECT_NEAR(cache.bytes(), 20'000, 1000);
}

TEST(BlockCache, MakesABlockOnceForAllWhoWaitAndKeepsNoError) {
  BlockCache cache(25'000);
  EXPECT_THAT(
      ErrorOf(cache.Get({}, [] { return absl::UnavailableError("not now"); })),
      Mentions("not now"));
  std::atomic<int> made = 0;
  std::vector<std::jthread> threads(8);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      EXPECT_OK(cache.Get({}, [&] {
        ++made;
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
        return std::make_shared<TenKilobytes>();
      }));
    });
  }
  threads.clear();
  EXPECT_EQ(made, 1);
}

TEST(SharedState, ManyThreadsOpenMoreFilesThanTheyMayHoldAndCacheTheirRows) {
  const TinyThresholds as_if_huge;
  const TempDir dir;
  for (int file = 0; file < 120; ++file)
    dir.Write(absl::StrCat("text/", file),
              absl::StrCat(file, " alpha\nbeta\n", file, "\n"));
  rlimit usual = {};
  ASSERT_EQ(getrlimit(RLIMIT_NOFILE, &usual), 0);
  const rlimit few = {64, usual.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &few), 0);
  const auto job = [&] {
    return Files(dir / "text", {.io = {.access = FileIo::Access::kRead,
                                       .cache_dir = dir / "cache"}})
        .Cache(9000)
        .Pack(5)
        .Shuffle()
        .Batch(3);
  };
  EXPECT_EQ(Drain(job(), {.threads = 8, .epochs = 2}),
            Drain(job(), {.threads = 1, .epochs = 2}));
  const Dataset text =
      Files(dir / "text", {.io = {.cache_dir = dir / "cache"}});
  EXPECT_EQ(Drain(text.Take(360).Snapshot(dir / "snapshot"), {.threads = 8}),
            Drain(text));
  setrlimit(RLIMIT_NOFILE, &usual);
}

}  // namespace
}  // namespace isofeed
