// Iterators over remote files. A failure of most of these tests is a hang.

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <string>
#include <thread>

#include "src/base/interrupt.h"
#include "src/base/status.h"
#include "tests/support/batches.h"
#include "tests/support/distant_file_system.h"
#include "tests/support/status.h"
#include "tests/support/thresholds.h"

namespace isofeed {
namespace {

class LookingAhead : public testing::Test {
 protected:
  // Further apart than ranges that are joined, unless they are neighbours.
  static constexpr int64_t kRecordBytes = 40'000;
  static constexpr int kFiles = 8;
  static constexpr int kRecordsInFile = 30;

  LookingAhead() {
    for (int i = 0; i < kFiles; ++i)
      dir_.Write(absl::StrCat("data/", i),
                 NoiseBytes(kRecordsInFile * kRecordBytes, i));
  }

  Dataset Records(const std::string& folder) const {
    return Files(folder + "/*",
                 {.name = "r",
                  .format = FileFormat::kFixedLength,
                  .features = {{"x", DType::kUint8, {kRecordBytes}}},
                  .io = {.cache_dir = dir_ / "cache"}});
  }
  Dataset Local() const { return Records(dir_ / "data"); }
  Dataset Remote() const {
    return Records(DistantFileSystem::PathTo(dir_ / "data"));
  }
  // Opens the files, so that all later requests are those of an iterator.
  Dataset Opened(Dataset data) {
    Drain(data, {.steps = 1});
    distant_.RestartCold();
    distant_.TakeTraffic();
    return data;
  }
  void StallUntilReleased() {
    distant_.SetHook([this](const std::string&, internal::OffsetRange) {
      return DistantFileSystem::StallUntil([this] { return released_.load(); });
    });
  }
  void AwaitRequests(uint64_t count) {
    while (distant_.in_flight() < count)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }

  TempDir dir_;
  std::atomic<bool> released_ = false;
  DistantFileSystem distant_;
};

TEST_F(LookingAhead, GivesTheLocalBatchesWhateverItsBudgets) {
  const TinyThresholds open_files_on_first_use;
  const IterateOptions options = {.replica = {1, 3}, .epochs = 2};
  const SeenSteps expected = Drain(Local().Shuffle().Batch(12), options);
  for (const int threads : {1, 4}) {
    for (const uint64_t disk_bytes : {0, 1 << 20, 1 << 30}) {
      distant_.settings().ahead_bytes = threads == 1 ? 1 << 20 : 64 << 20;
      distant_.settings().disk_bytes = disk_bytes;
      IterateOptions varied = options;
      varied.threads = threads;
      varied.prefetch = disk_bytes == 0 ? 0 : 3;
      EXPECT_TRUE(Drain(Opened(Remote().Shuffle().Batch(12)), varied) ==
                  expected);
    }
  }
}

TEST_F(LookingAhead, RequestsLaterStepsWhileTheFirstIsUnanswered) {
  const Dataset data = Opened(Remote().Shuffle().Batch(8));
  const IterateOptions options = {
      .replica = {0, 4}, .threads = 1, .prefetch = 0};
  StallUntilReleased();
  Iterator iterator = data.Iterate(options).value();
  AwaitRequests(30);
  released_ = true;
  EXPECT_TRUE(Drain(iterator) == Drain(Local().Shuffle().Batch(8), options));
  // No loading thread has repeated a request.
  EXPECT_EQ(distant_.TakeTraffic().bytes,
            kFiles * kRecordsInFile * kRecordBytes / 4);
}

TEST_F(LookingAhead, StopsAtItsBudgetUntilBatchesAreTaken) {
  distant_.settings().ahead_bytes = 1 << 20;
  Iterator iterator =
      Opened(Remote().Batch(2)).Iterate({.prefetch = 1}).value();
  EXPECT_OK(iterator.Next());
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  EXPECT_LT(distant_.TakeTraffic().bytes, 2 << 20);
}

TEST_F(LookingAhead, AFaultEndsTheRunAtItsStepAndMasksNothing) {
  const Dataset data = Opened(Remote().Shuffle().MaskBadRecords(1000).Batch(8));
  const IterateOptions options = {.replica = {0, 2}, .threads = 4};
  const SeenSteps expected = Drain(Local().Shuffle().Batch(8), options);
  distant_.SetHook([](const std::string& path, internal::OffsetRange) {
    return path.ends_with("/5") ? absl::UnavailableError("5: it is down")
                                : absl::OkStatus();
  });
  Iterator iterator = data.Iterate(options).value();
  for (const SeenStep& step : expected) {
    if (std::ranges::any_of(step.rows, [](const SeenRow& row) {
          return std::stoi(row.records.substr(2)) / kRecordsInFile == 5;
        }))
      break;
    EXPECT_TRUE(Drain(iterator, 1) == SeenSteps{step});
  }
  EXPECT_THAT(ErrorOf(iterator.Next()), Mentions("5: it is down"));
  EXPECT_EQ(iterator.tally().masked, 0);
}

TEST_F(LookingAhead, ARequestThatFailedAheadOfTimeIsMadeAgain) {
  const Dataset data = Opened(Remote().Shuffle().Batch(8));
  distant_.SetHook([this](const std::string&, internal::OffsetRange) {
    return released_ ? absl::OkStatus() : absl::UnavailableError("it is down");
  });
  const IterateOptions options = {.prefetch = 0};
  Iterator iterator = data.Iterate(options).value();
  while (distant_.TakeTraffic().requests == 0) std::this_thread::yield();
  released_ = true;
  distant_.TakeTraffic();
  EXPECT_TRUE(Drain(iterator) == Drain(Local().Shuffle().Batch(8), options));
}

TEST_F(LookingAhead, AWaitEndsAtItsDeadlineOrAnInterruptAndLosesNoBatch) {
  const Dataset data = Opened(Remote().Shuffle().Batch(8));
  StallUntilReleased();
  Iterator iterator = data.Iterate({.threads = 1, .prefetch = 0}).value();
  EXPECT_FALSE(iterator.Ready(0.05));
  {
    const internal::InterruptScope scope([] { return true; });
    EXPECT_TRUE(absl::IsCancelled(iterator.Next().status()));
  }
  released_ = true;
  EXPECT_TRUE(Drain(iterator, 1) ==
              Drain(Local().Shuffle().Batch(8), {.steps = 1}));
  while (!iterator.Ready(0)) std::this_thread::yield();
}

TEST_F(LookingAhead, TheFilesOfAManifestAreFetchedSideBySide) {
  const auto named_files = [&](const std::string& folder) {
    return Files(dir_ / "manifest.txt", {.name = "m"})
        .ReadFile("value", folder)
        .Repeat(4)
        .Batch(8);
  };
  dir_.Write("manifest.txt", "0\n1\n2\n3\n4\n5\n6\n7\n");
  StallUntilReleased();
  Iterator iterator = named_files(DistantFileSystem::PathTo(dir_ / "data"))
                          .Iterate({.threads = 1})
                          .value();
  AwaitRequests(4);
  released_ = true;
  EXPECT_TRUE(Drain(iterator) == Drain(named_files(dir_ / "data")));
}

TEST_F(LookingAhead, MixesRemoteAndLocalSources) {
  const auto beside_range = [](const Dataset& records) {
    return Zip({records, Range(kFiles * kRecordsInFile)}).Shuffle().Batch(16);
  };
  EXPECT_TRUE(Drain(beside_range(Remote())) == Drain(beside_range(Local())));
  EXPECT_GT(distant_.TakeTraffic().bytes, 0);
  Drain(Opened(beside_range(Remote()).Select({"value"})));
  EXPECT_EQ(distant_.TakeTraffic().bytes, 0);
}

TEST_F(LookingAhead, WorksInAChildOfFork) {
#ifdef __has_feature
#if __has_feature(thread_sanitizer)
  GTEST_SKIP() << "ThreadSanitizer ends a child of fork that starts a thread";
#endif
#endif
  const Dataset data = Opened(Remote().Shuffle().Batch(8));
  const SeenSteps expected = Drain(Local().Shuffle().Batch(8));
  // The parent's requests are in flight, and its claims held, during the fork.
  const pid_t parent = getpid();
  distant_.SetHook([&](const std::string&, internal::OffsetRange) {
    return DistantFileSystem::StallUntil(
        [&] { return released_ || getpid() != parent; });
  });
  std::optional<Iterator> running = data.Iterate({.prefetch = 0}).value();
  AwaitRequests(kFiles);
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  const pid_t child = fork();
  if (child == 0) {
    running.reset();
    distant_.Restart();
    _exit(Drain(data) == expected ? 0 : 1);
  }
  released_ = true;
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(Drain(*running) == expected);
}

}  // namespace
}  // namespace isofeed
