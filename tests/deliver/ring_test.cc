// The ring and its threads. CI runs these under ThreadSanitizer too.

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <set>
#include <stdexcept>
#include <thread>

#include "tests/support/batches.h"
#include "tests/support/documents.h"
#include "tests/support/status.h"

namespace isofeed {
namespace {

// Calls `hook` with each value as it is loaded.
template <typename Hook>
Dataset Watched(const Dataset& dataset, Hook hook) {
  return dataset.Map("watch", {{"value"}, {{"value", DType::kInt64, {}}}},
                     [hook](const Row& in, RowWriter& out, Rng& /*rng*/) {
                       hook(out.Write<int64_t>(0)[0] = in.Read<int64_t>(0)[0]);
                       return absl::OkStatus();
                     });
}

TEST(Ring, RandomDelaysChangeNoDraw) {
  std::atomic<uint64_t> calls = 0;
  const Dataset data = WithNoise(Watched(Range(200).Shuffle(), [&](int64_t) {
                         std::this_thread::sleep_for(std::chrono::microseconds(
                             Rng(++calls).Below(120)));
                       })).Batch(16);
  const SeenSteps expected = Drain(data, {.threads = 1, .epochs = 3});
  EXPECT_EQ(Drain(data, {.replica = AllOf(3), .threads = 16, .epochs = 3}),
            expected);
  const std::vector<int64_t> draws = ValuesOf(expected);
  EXPECT_EQ(std::set(draws.begin(), draws.end()).size(), 600);
}

TEST(Ring, ScannedRaggedAndCachedRowsAreTheSameOnManyThreads) {
  const Dataset documents =
      FromSource("d", std::make_shared<Documents>(RandomLengths(3000, 20)))
          .Cache()
          .Shuffle()
          .FilterByLength("", 2);
  for (const Dataset& data :
       {documents.Batch(500), documents.Pack(30, {{"tokens"}}).Batch(9)}) {
    const SeenSteps seen =
        Drain(data, {.replica = AllOf(2),
                     .threads = 7,
                     .epochs = 2,
                     .checksums = Checksums::kOrderAndContent});
    EXPECT_TRUE(seen == Drain(data, {.threads = 1, .epochs = 2}));
  }
}

TEST(Ring, AnErrorComesAtItsOwnStepAndStays) {
  const Dataset data =
      Watched(Range(400), [](int64_t value) {
        if (value >= 17 * 8 + 3)
          throw std::runtime_error("no good: " + std::to_string(value));
      }).Batch(8);
  for (const int threads : {1, 2, 16}) {
    Iterator iterator = data.Iterate({.threads = threads}).value();
    EXPECT_EQ(Drain(iterator, 17).size(), 17);
    for (int again = 0; again < 2; ++again)
      EXPECT_THAT(ErrorOf(iterator.Next()),
                  Mentions("step 17, row 3", "map \"watch\"", "no good: 139"));
  }
}

TEST(Ring, IsDestroyedWithFullQueues) {
  const Dataset data = Range(1000).Shuffle().Repeat().Batch(8).Prefetch(4);
  for (int i = 0; i < 1000; ++i) {
    Iterator iterator = data.Iterate({.threads = 1 + i % 4}).value();
    ASSERT_EQ(Drain(iterator, i % 2).size(), i % 2);
  }
}

TEST(Ring, HoldingEverySlotIsAnErrorThatPasses) {
  Iterator iterator = Range(100).Iterate({.prefetch = 2}).value();
  std::vector<Batch> held(3);
  for (Batch& batch : held) batch = iterator.Next().value();
  EXPECT_THAT(ErrorOf(iterator.Next()), Mentions("all 3 slots", "release one"));
  held.pop_back();
  const Batch next = iterator.Next().value();
  EXPECT_EQ(next[0].values<int64_t>()[0], 3);
  EXPECT_EQ(held[0][0].values<int64_t>()[0], 0);
}

TEST(Ring, BatchesOutliveItAndGoOnOtherThreads) {
  std::vector<Batch> kept;
  std::vector<std::thread> readers;
  std::atomic<int64_t> sum = 0;
  {
    Iterator iterator =
        Range(200)
            .Iterate({.threads = 4, .prefetch = 2, .grow_ring = true})
            .value();
    while (Batch batch = iterator.Next().value()) {
      if (batch.step() % 2 == 0) {
        kept.push_back(std::move(batch));
      } else {
        readers.emplace_back([&, own = std::move(batch)] {
          sum += own[0].values<int64_t>()[0];
        });
      }
    }
  }
  for (std::thread& reader : readers) reader.join();
  for (const Batch& batch : kept) sum += batch[0].values<int64_t>()[0];
  EXPECT_EQ(sum, 199 * 100);
}

TEST(Ring, LoadsNoFurtherAheadThanItsDepth) {
  for (const int depth : {0, 3}) {
    std::atomic<int64_t> loaded = 0;
    Iterator iterator = Watched(Range(1000), [&](int64_t) { ++loaded; })
                            .Batch(10)
                            .Iterate({.threads = 4, .prefetch = depth})
                            .value();
    for (int64_t steps = 1; steps <= 5; ++steps) {
      ASSERT_TRUE(iterator.Next().value());
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
      EXPECT_LE(loaded, 10 * (steps + depth));
    }
  }
}

TEST(Ring, OneBatchIsLoadedByManyThreads) {
  std::mutex mutex;
  std::condition_variable arrived;
  std::set<std::thread::id> threads;
  const Dataset data = Watched(Range(64), [&](int64_t) {
                         std::unique_lock lock(mutex);
                         threads.insert(std::this_thread::get_id());
                         arrived.notify_all();
                         arrived.wait_for(lock, std::chrono::seconds(2),
                                          [&] { return threads.size() >= 3; });
                       }).Batch(64);
  Drain(data, {.threads = 4, .prefetch = 0});
  EXPECT_GE(threads.size(), 3);
}

TEST(Ring, TheEndOfTheDataCannotBeRead) {
  const Batch end = Range(0).Iterate().value().Next().value();
  EXPECT_THROW(end["value"], std::logic_error);
  EXPECT_THROW(end.rows(), std::logic_error);
}

TEST(Fork, TheChildFailsPromptlyOrStartsAnew) {
  const Dataset data = Range(500).Shuffle().Batch(5);
  const SeenSteps expected = Drain(data);
  Iterator iterator = data.Iterate({.threads = 4}).value();
  SeenSteps seen = Drain(iterator, 3);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    const bool refused =
        ErrorOf(iterator.Next()).find("fork") != std::string::npos;
    iterator = data.Iterate({.threads = 4}).value();
    _exit(refused && Drain(iterator) == expected ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  for (SeenStep& step : Drain(iterator)) seen.push_back(std::move(step));
  EXPECT_EQ(seen, expected);
}

}  // namespace
}  // namespace isofeed
