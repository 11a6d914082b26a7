// The ring and its threads. CI runs these under ThreadSanitizer too.

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstring>
#include <mutex>
#include <set>
#include <stdexcept>
#include <thread>

#include "src/base/machine.h"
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

// Waits for the ring to load `rows`, and then gives it time to load too many.
int64_t LoadedOnceSettled(const std::atomic<int64_t>& loaded, int64_t rows) {
  for (int waits = 0; loaded < rows && waits < 20'000; ++waits)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  return loaded;
}

// Batches of one row of a variable length, which `bytes` gives for each step.
template <typename Bytes>
Dataset VariableRows(std::atomic<int64_t>& loaded, Bytes bytes) {
  return Range(1000)
      .Map("fill", {{"value"}, {{"bytes", DType::kUint8, {kVariable}}}},
           [&loaded, bytes](const Row& in, RowWriter& out, Rng& /*rng*/) {
             const auto row =
                 out.Write<uint8_t>(0, bytes(in.Read<int64_t>(0)[0]));
             std::memset(row.data(), 1, row.size());
             ++loaded;
             return absl::OkStatus();
           })
      .Batch(1);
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
      const int64_t rows = 10 * (steps + depth);
      ASSERT_EQ(LoadedOnceSettled(loaded, rows), rows);
    }
  }
}

TEST(Ring, LoadsFewLargeVariableRowsAheadUnlessGivenADepth) {
  for (const std::optional<int> depth :
       {std::optional<int>(), std::optional(5)}) {
    std::atomic<int64_t> loaded = 0;
    Iterator iterator = VariableRows(loaded, [](int64_t) { return 12 << 20; })
                            .Iterate({.threads = 4, .prefetch = depth})
                            .value();
    for (int step = 0; step < 3; ++step) ASSERT_TRUE(iterator.Next().value());
    const int64_t rows = 3 + depth.value_or(2);
    EXPECT_EQ(LoadedOnceSettled(loaded, rows), rows);
    // The lower depth does not limit how many batches can be held.
    std::vector<Batch> held(6);
    for (Batch& batch : held) batch = iterator.Next().value();
  }
}

TEST(Ring, ItsDepthFollowsVariableRowsUpAndDown) {
  std::atomic<int64_t> loaded = 0;
  Iterator iterator =
      VariableRows(loaded,
                   [](int64_t step) { return step < 200 ? 10 : 1 << 20; })
          .Iterate({.threads = 1})
          .value();
  for (int step = 0; step < 10; ++step) ASSERT_TRUE(iterator.Next().value());
  EXPECT_GE(LoadedOnceSettled(loaded, 40), 40);
  for (int step = 10; step < 310; ++step) ASSERT_TRUE(iterator.Next().value());
  EXPECT_LE(LoadedOnceSettled(loaded, 310), 320);
}

TEST(Ring, RefusesWhatDoesNotFitInMemoryAndNamesADepthThatDoes) {
  const auto of_bytes = [](uint64_t bytes) {
    return Range(0)
        .Map("wide", {{}, {{"x", DType::kUint8, {1 << 20}}}},
             [](auto&, auto&, auto&) { return absl::OkStatus(); })
        .Batch(bytes >> 20);
  };
  const uint64_t memory = internal::AvailableMemory();
  EXPECT_THAT(FailureOf(of_bytes(memory / 5 * 2)),
              Mentions("do not fit", "set prefetch to 1 or less"));
  EXPECT_THAT(FailureOf(of_bytes(2 * memory)),
              testing::EndsWith("lower the batch size"));
  // The slots are never touched, but a sanitizer writes an eighth of their
  // size.
  if (memory > uint64_t{32} << 30) return;
  EXPECT_EQ(FailureOf(of_bytes(memory / 5 * 2), {.prefetch = 1}), "OK");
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
