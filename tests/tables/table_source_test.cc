// What only C++ can see of tables. The tests in Python beside this file compare
// their values with pyarrow's.

#include <sys/wait.h>
#include <unistd.h>

#include <future>
#include <thread>

#include "src/store/block_cache.h"
#include "tests/support/batches.h"
#include "tests/support/distant_file_system.h"
#include "tests/support/status.h"
#include "tests/support/temp_dir.h"
#ifdef ISOFEED_TABLE_WRITER
#include <tbb/global_control.h>
#include <tbb/task_arena.h>

#include "tests/tables/writer.h"
#endif

namespace isofeed {
namespace {

using internal::BlockCache;

struct SizedBlock : BlockCache::Block {
  uint64_t bytes() const override { return 1000; }
};

absl::StatusOr<BlockCache::Pin> MakeSizedBlock() {
  return std::make_shared<SizedBlock>();
}

// Holds a block in the making, on another thread, for as long as it lives.
class SlowMaker {
 public:
  SlowMaker(BlockCache& cache, internal::Stamp key)
      : thread_([this, &cache, key] {
          cache
              .Get(key,
                   [&] {
                     started_.set_value();
                     released_.get_future().wait();
                     return MakeSizedBlock();
                   })
              .IgnoreError();
        }) {
    started_.get_future().wait();
  }
  ~SlowMaker() {
    released_.set_value();
    thread_.join();
  }

 private:
  std::promise<void> started_;
  std::promise<void> released_;
  std::thread thread_;
};

TEST(GroupCache, TryGetDoesNotWaitForAnotherThread) {
  BlockCache cache(1 << 20);
  const SlowMaker slow(cache, {1, 0});
  EXPECT_EQ(*cache.TryGet({1, 0}, MakeSizedBlock), nullptr);
  EXPECT_NE(*cache.TryGet({2, 0}, MakeSizedBlock), nullptr);
}

TEST(GroupCache, KeepsItsFewestBlocksWhateverTheBudget) {
  BlockCache cache(1, /*fewest_blocks=*/2);
  for (const uint64_t key : {1, 2, 3})
    ASSERT_OK(cache.Get({key, 0}, MakeSizedBlock));
  EXPECT_FALSE(cache.Has({1, 0}));
  EXPECT_TRUE(cache.Has({2, 0}) && cache.Has({3, 0}));
  cache.Erase({2, 0}, {3, 0});
  EXPECT_EQ(cache.bytes(), 0);
}

TEST(GroupCache, AChildOfForkDoesNotWaitForItsParentsThreads) {
  internal::ForkSafeBlockCache cache(1 << 20, 0);
  const SlowMaker slow(*cache.operator->(), {1, 0});
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    _exit(cache->Get({1, 0}, MakeSizedBlock).ok() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

#ifdef ISOFEED_TABLE_WRITER

TableToWrite SmallTable(const std::string& path, TableToWrite::Layout layout,
                        bool compressed) {
  return {path, layout,    0, std::vector<std::vector<int32_t>>(12, {1, 2, 3}),
          5,    compressed};
}

TEST(Tables, AFileThatChangesIsNoBadRecord) {
  const TempDir dir;
  WriteTable(SmallTable(dir / "a", TableToWrite::kParquet, true));
  const Dataset dataset = Files(dir / "a").MaskBadRecords(100).Batch(4);
  ASSERT_OK(dataset.schema());
  dir.Write("a", std::string(ReadWholeFile(dir / "a").size() + 1, 'x'));
  EXPECT_THAT(FailureOf(dataset), Mentions(dir / "a", "while in use"));
}

// The consumer leaves large groups and remote files to the pool, whose tasks
// oneTBB may have no worker for.
TEST(Tables, AreReadWhileTheProgramKeepsEveryWorkerBusy) {
  const TempDir dir;
  WriteTable({.path = dir / "a",
              .tokens = {400, std::vector<int32_t>(10'000, 7)},
              .group_rows = 100,
              .compressed = true});
  const tbb::global_control one_worker(
      tbb::global_control::max_allowed_parallelism, 2);
  const DistantFileSystem distant;
  tbb::task_arena arena(1, /*reserved_for_masters=*/0);
  for (const std::string& path :
       {dir / "a", DistantFileSystem::PathTo(dir / "a")}) {
    const auto batches = std::make_shared<std::promise<size_t>>();
    arena.enqueue([path, batches] {
      batches->set_value(Drain(Files(path).Batch(10), {.threads = 2}).size());
    });
    EXPECT_EQ(batches->get_future().get(), 40) << path;
  }
}

// Under the sanitizers, this checks the module's own reading of Arrow's
// metadata.
TEST(Tables, NoDamagedByteOrCutCrashes) {
  const TempDir dir;
  for (const auto layout : {TableToWrite::kParquet, TableToWrite::kArrowFile,
                            TableToWrite::kArrowStream}) {
    WriteTable(SmallTable(dir / "whole", layout, false));
    const std::string whole = ReadWholeFile(dir / "whole");
    const FilesOptions options = {.format = layout == TableToWrite::kParquet
                                                ? FileFormat::kParquet
                                                : FileFormat::kArrow};
    Rng random(layout);
    size_t refused = 0;
    constexpr size_t kTrials = 150;
    for (size_t trial = 0; trial < kTrials; ++trial) {
      std::string bytes = whole;
      const size_t at = 1 + random.Below(bytes.size() - 1);
      if (trial % 10 == 0) {
        bytes.resize(at);
      } else {
        bytes[at] = static_cast<char>(bytes[at] ^ (1 + random.Below(255)));
      }
      const std::string failure =
          FailureOf(Files(dir.Write("bad", bytes), options).Take(20).Batch(4),
                    {.prefetch = 0});
      if (failure == "OK") continue;
      ++refused;
      EXPECT_THAT(failure, Mentions(dir / "bad", "; "));
    }
    EXPECT_GT(refused, kTrials / 5);
  }
}

TEST(Tables, NoCsvTextCrashes) {
  const TempDir dir;
  const std::vector<std::string> pieces = {",",    ",",  "\n",   "\n", "\r\n",
                                           "\r",   "\"", ";",    " ",  "1",
                                           "-2.5", "a",  "\xFF", "NA"};
  Rng random(1);
  size_t read = 0;
  for (int trial = 0; trial < 500; ++trial) {
    std::string text;
    for (size_t left = 1 + random.Below(12); left > 0; --left)
      text += pieces[random.Below(pieces.size())];
    const FilesOptions options = {.format = FileFormat::kCsv,
                                  .io = {.cache_dir = dir / "cache"},
                                  .csv = {.no_header = trial % 2 == 0}};
    const std::string failure = FailureOf(
        Files(dir.Write("a.csv", text), options).Batch(2), {.prefetch = 0});
    read += failure == "OK";
    if (failure != "OK") {
      EXPECT_THAT(failure, Mentions("; ")) << testing::PrintToString(text);
    }
  }
  EXPECT_GT(read, 100);
}

#else

TEST(Tables, ABuildWithoutArrowSaysHowToGetThem) {
  const TempDir dir;
  EXPECT_THAT(FailureOf(Files(dir.Write("a.parquet", "PAR1\x15\4"))),
              Mentions("a.parquet: ", "-DISOFEED_ARROW=ON"));
}

#endif

}  // namespace
}  // namespace isofeed
