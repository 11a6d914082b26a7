#include <gtest/gtest.h>

#include <filesystem>

#include "tests/replay/fixtures.h"
#include "tests/support/status.h"

namespace isofeed {
namespace {

Recording Record(const Dataset& data, const std::string& path,
                 IterateOptions options = {}) {
  options.record_to = path;
  Drain(data, options);
  return Recording::Open(path).value();
}

std::string DifferenceOf(const Recording& a, const Recording& b) {
  return FirstDifference(a, b)
      .value()
      .value_or(Difference{.description = "none"})
      .description;
}

// What a file replays before it ends or fails.
SeenSteps ReplayWhatIsThere(const Dataset& data, const std::string& path,
                            std::string& error) {
  SeenSteps steps;
  try {
    Iterator iterator =
        data.Iterate({.threads = 1, .replay = Recording::Open(path).value()})
            .value();
    for (SeenSteps next; !(next = Drain(iterator, 1)).empty();)
      steps.push_back(next[0]);
    error = "OK";
  } catch (const absl::BadStatusOrAccess& failure) {
    error = std::string(failure.status().message());
  }
  return steps;
}

TEST(Recording, ReplaysAfterTheDataHasMoved) {
  const TempDir folder;
  const Dataset data = LoadSpec(WriteShards(folder, "job/data")).value();
  const SeenSteps expected =
      Drain(data, {.seed = 9, .epochs = 2, .record_to = folder / "job/order"});
  std::filesystem::rename(folder / "job", folder / "moved");
  const Recording recording = Recording::Open(folder / "moved/order").value();
  EXPECT_EQ(Drain(recording.LoadDataset({}).value(), {.replay = recording}),
            expected);

  std::filesystem::rename(folder / "moved/data", folder / "elsewhere");
  EXPECT_THAT(ErrorOf(recording.LoadDataset({})),
              Mentions("*.bin", "has moved"));
  EXPECT_EQ(Drain(recording.LoadDataset({}, folder / "elsewhere").value(),
                  {.start_step = 25, .replay = recording}),
            Slice(expected, 25));
}

TEST(Recording, RefusesAndNamesAShardThatChanged) {
  const TempDir folder;
  const Recording recording =
      Record(LoadSpec(WriteShards(folder, "data")).value(), folder / "order");
  WriteShard(folder, "data/1.bin", 1000, 180);
  EXPECT_THAT(ErrorOf(recording.LoadDataset({})),
              Mentions("1.bin had 50 records and now has 45"));
  WriteShard(folder, "data/1.bin", 2000, 200);
  WriteShard(folder, "data/2.bin", 1000, 200);
  EXPECT_THAT(ErrorOf(recording.LoadDataset({})),
              Mentions("1.bin is file 2 of 3, but holds what was file 3"));
  EXPECT_THAT(FailureOf(Range(150).Batch(8), {.replay = recording}),
              Mentions("the pipeline has changed"));
}

TEST(Recording, ReplicasFilesMergeIntoOne) {
  const TempDir folder;
  const Dataset data = NoisyMixture();
  std::vector<Recording> parts;
  for (const int replica : {2, 0, 1})
    parts.push_back(Record(data, folder / std::to_string(replica),
                           {.replica = {replica, 3}, .epochs = 2}));
  EXPECT_EQ(Drain(data, {.replica = {2, 3}, .replay = parts[0]}),
            Drain(data, {.replica = {2, 3}, .epochs = 2}));
  EXPECT_THAT(FailureOf(data, {.replay = parts[0]}),
              Mentions("[8, 12)", "merge"));

  const Recording merged = Recording::Merge(parts, folder / "merged").value();
  EXPECT_TRUE(merged.complete());
  EXPECT_EQ(DifferenceOf(merged, Record(data, folder / "whole", {.epochs = 2})),
            "none");
  EXPECT_THAT(
      ErrorOf(Recording::Merge({parts[0], parts[1]}, folder / "merged")),
      Mentions("row 4", "every replica"));
  EXPECT_EQ(Recording::Open(folder / "merged").value().steps(), 34);
  EXPECT_THAT(ErrorOf(Recording::Merge(parts, folder / "0")),
              Mentions("another path"));
  parts.push_back(Record(data, folder / "other", {.seed = 1}));
  EXPECT_THAT(ErrorOf(Recording::Merge(parts, folder / "mixed")),
              Mentions("seeds are 1 and 7"));
}

TEST(Recording, EachRunsFilesMergeIntoOneUnlessARunIsMissing) {
  const TempDir folder;
  const Dataset data = NoisyMixture();
  std::vector<Recording> parts;
  IterateOptions job = {.steps = 0};
  for (const int count : {2, 1, 2}) {
    const std::string run = folder / std::to_string(job.steps);
    job.resume = SaveAfter(data, job.steps);
    job.steps += 4;
    job.record_to = run + "-{replica}";
    for (job.replica = {0, count}; job.replica.index < count;
         ++job.replica.index) {
      Drain(data, job);
      parts.push_back(
          Recording::Open(run + "-" + std::to_string(job.replica.index))
              .value());
    }
  }
  EXPECT_EQ(DifferenceOf(Recording::Merge(parts, folder / "merged").value(),
                         Record(data, folder / "whole", {.steps = 12})),
            "none");
  parts.erase(parts.begin() + 2);
  EXPECT_THAT(ErrorOf(Recording::Merge(parts, folder / "merged")),
              Mentions("4 steps before epoch 0, step 8", "every run"));
}

TEST(Recording, ItsOrderNeedsNoneOfItsMaps) {
  const TempDir folder;
  const Dataset data = NoisyMixture();
  const Dataset bare = Record(data, folder / "order", {}).LoadDataset().value();
  EXPECT_EQ(ExpectedTally(bare, {}).value(), ExpectedTally(data, {}).value());
  EXPECT_OK(bare.IterateOrder().value().Next());
  EXPECT_THAT(ErrorOf(bare.Iterate()), Mentions("no function is bound"));

  const std::string filtered =
      WithNoise(Range(9)).FilterByValue("value", {.min = 1}).ToSpec();
  EXPECT_THAT(ErrorOf(ParseSpec(filtered).value().IterateOrder()),
              Mentions("no function is bound"));
}

TEST(Recording, AResumedRunCutsItBackEvenInsideAChunk) {
  const TempDir folder;
  const Dataset data = NoisyMixture();
  Record(data, folder / "order", {.steps = 9});
  const Recording resumed =
      Record(data, folder / "order", {.resume = SaveAfter(data, 5)});
  EXPECT_EQ(Drain(data, {.replay = resumed}), Drain(data));

  Record(data, folder / "later", {.first_epoch = 3});
  EXPECT_THAT(FailureOf(data, {.resume = SaveAfter(data, 5),
                               .record_to = folder / "later"}),
              Mentions("other steps"));
  Record(data, folder / "short", {.steps = 2});
  EXPECT_THAT(FailureOf(data, {.resume = SaveAfter(data, 5),
                               .record_to = folder / "short"}),
              Mentions("stops after 2", "new file"));
}

TEST(Recording, OverwritesNoOtherFileAndHasOneWriter) {
  const TempDir folder;
  EXPECT_THAT(
      FailureOf(Range(5), {.record_to = folder.Write("notes", "precious")}),
      Mentions("notes", "not a recording"));
  EXPECT_EQ(ReadWholeFile(folder / "notes"), "precious");
  const Iterator first =
      Range(5).Iterate({.record_to = folder / "order"}).value();
  EXPECT_THAT(FailureOf(Range(5), {.record_to = folder / "order"}),
              Mentions("being written", "one rank"));
}

TEST(Recording, CutOrFlippedAnywhereItNeverGivesAnotherOrder) {
  const TempDir folder;
  const Dataset data = Range(40).Shuffle().Batch(16);
  const SeenSteps whole =
      Drain(data, {.epochs = 3, .record_to = folder / "order"});
  const std::string bytes = ReadWholeFile(folder / "order");
  std::string error;
  std::set<size_t> lengths;
  for (size_t at = 0; at < bytes.size(); ++at) {
    const SeenSteps cut = ReplayWhatIsThere(
        data, folder.Write("cut", bytes.substr(0, at)), error);
    ASSERT_EQ(cut, Slice(whole, 0, cut.size()));
    ASSERT_THAT(error, Mentions("cut", "cut short"));
    lengths.insert(cut.size());

    std::string flipped = bytes;
    flipped[at] ^= static_cast<char>(1 << at % 8);
    const SeenSteps seen =
        ReplayWhatIsThere(data, folder.Write("flipped", flipped), error);
    ASSERT_EQ(seen, Slice(whole, 0, seen.size()));
    ASSERT_THAT(error, Mentions("flipped", "recording"));
  }
  EXPECT_THAT(lengths, testing::ElementsAre(0, 3, 6, 9));
  EXPECT_THAT(ErrorOf(Recording::Open(
                  folder.Write("new", std::string(bytes).replace(8, 1, "\7")))),
              Mentions("format version 7", "upgrade"));
}

TEST(Recording, KeepsValuesOfEveryWidth) {
  const TempDir folder;
  for (const int bits : {1, 7, 33, 55, 56, 57, 62}) {
    const Dataset data = Range(uint64_t{1} << bits)
                             .Shuffle()
                             .Repeat(bits == 1 ? 500 : 1)
                             .Take(100)
                             .Repeat()
                             .Repeat()
                             .Batch(77);
    EXPECT_EQ(
        Drain(data, {.replay = Record(data, folder / "order", {.steps = 5})}),
        Drain(data, {.steps = 5}));
  }
}

TEST(Recording, KeepsMasksAndCanSkipSteps) {
  const TempDir folder;
  const Dataset data = NoisyMixture();
  IterateOptions options = {
      .epochs = 2, .skipped_steps = {{0, 2, 4}}, .masked_records = {{"b", 3}}};
  const Recording recording = Record(data, folder / "order", options);
  options.skipped_steps.push_back({1, 0, 5});
  EXPECT_EQ(Drain(data, {.replay = recording, .skipped_steps = {{1, 0, 5}}}),
            Drain(data, options));
  const Recording no_tail = Record(
      data, folder / "tail", {.epochs = 2, .skipped_steps = {{0, 12, 17}}});
  EXPECT_EQ(Drain(data, {.start_step = 20, .replay = no_tail})[0].position,
            (Position{1, 3}));
  EXPECT_THAT(FailureOf(data, {.first_epoch = 2, .skipped_steps = {{0, 1, 2}}}),
              Mentions("epoch 0", "begins with epoch 2"));
  EXPECT_THAT(FailureOf(data, {.epochs = 2, .skipped_steps = {{0, 20, 22}}}),
              Mentions("an epoch has 17"));
}

TEST(Recording, AnotherLoadersIndicesReplayAndDiff) {
  const TempDir folder;
  const Dataset data = Range(100, {.start = 1000}).Shuffle().Batch(2);
  const auto listed = [&](const std::string& name,
                          const std::vector<uint64_t>& indices) {
    return Recording::FromIndices(data, indices, folder / name).value();
  };
  const Recording base = listed("base", {5, 99, 5, 0, 7});
  EXPECT_THAT(ValuesOf(Drain(data, {.replay = base})),
              testing::ElementsAre(1005, 1099, 1005, 1000, 1007));
  EXPECT_THAT(
      DifferenceOf(base, listed("swapped", {5, 99, 5, 7, 0})),
      Mentions("step 1, row 1", "base has record 0", "swapped has record 7"));
  EXPECT_THAT(DifferenceOf(base, listed("dropped", {5, 99, 5, 0})),
              Mentions("step 2", "dropped does not"));
  EXPECT_THAT(DifferenceOf(base, listed("repeated", {5, 99, 5, 0, 7, 7})),
              Mentions("step 2, row 1", "no such row", "record 7", "pass 1"));
  EXPECT_THAT(ErrorOf(Recording::FromIndices(data, {100}, folder / "bad")),
              Mentions("index 100", "below 100"));
  EXPECT_THAT(
      ErrorOf(Recording::FromIndices(NoisyMixture(), {1}, folder / "bad")),
      Mentions("ambiguous"));
}

TEST(Forensics, LocateInvertsAnOrderTooLongToScan) {
  const Dataset data =
      SampleFromDatasets({{Range(1'000'000'000'000, {"a"}).Shuffle()},
                          {Range(1'000'000'000'000, {"b"}).Shuffle()}})
          .Batch(64);
  const std::vector<Sighting> seen =
      Locate(data, {"b", 12345}, {.replica = AllOf(8), .epochs = 2}).value();
  ASSERT_EQ(seen.size(), 2);
  for (const Sighting& at : seen) {
    const SeenSteps step = Drain(data, {.replica = {at.replica, 8},
                                        .first_epoch = at.position.epoch,
                                        .start_step = at.position.step,
                                        .steps = 1});
    EXPECT_EQ(step[0].rows[at.row % 8].records, "b:12345:0");
  }
}

TEST(Forensics, AnOrderExportsAsNpy) {
  const TempDir folder;
  const Dataset data = Range(50).Shuffle().Batch(8);
  ASSERT_OK(ExportOrder(data, {.epochs = 2}, folder / "order.npy"));
  EXPECT_EQ(ValuesOf(Drain(Files(folder / "order.npy")
                               .Select({"record"})
                               .Cast("", DType::kInt64))),
            ValuesOf(Drain(data, {.epochs = 2})));
  EXPECT_THAT(ErrorOf(ExportOrder(Endless("a", 0), {}, folder / "endless.npy")),
              Mentions("never ends"));
}

}  // namespace
}  // namespace isofeed
