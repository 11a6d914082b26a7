#include <gtest/gtest.h>
#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <map>

#include "absl/strings/str_format.h"
#include "tests/replay/fixtures.h"
#include "tests/support/status.h"

namespace isofeed {
namespace {

TEST(Checkpoint, HoldsWhatWasConsumedAtEveryStep) {
  const Dataset data = WithNoise(Range(200).Shuffle()).Batch(16).Prefetch(8);
  const SeenSteps whole = Drain(data, {.epochs = 3});
  Iterator iterator = data.Iterate({.epochs = 3}).value();
  for (size_t done = 0; done <= whole.size(); ++done) {
    EXPECT_EQ(Drain(data, {.epochs = 3, .resume = iterator.Save().value()}),
              Slice(whole, done));
    Drain(iterator, 1);
  }
}

TEST(Checkpoint, OneReplicasRestoresAnyCountWithTheSameChecksum) {
  const Dataset data = NoisyMixture();
  const IterateOptions job = {
      .epochs = 2, .start_step = 2, .checksums = Checksums::kOrderAndContent};
  Iterator unbroken = data.Iterate(job).value();
  const SeenSteps whole = Drain(unbroken);

  std::vector<Iterator> before;
  Tally combined;
  for (IterateOptions options = job; options.replica.index < 2;
       ++options.replica.index) {
    options.replica.count = 2;
    Drain(before.emplace_back(data.Iterate(options).value()), 19);
    combined += before.back().JobTally().value();
  }
  for (const bool carried : {true, false}) {
    for (const int count : {1, 3, 4}) {
      IterateOptions options = job;
      options.resume =
          before[1]
              .Save(carried ? std::optional(combined) : std::nullopt)
              .value();
      options.replica.count = count;
      EXPECT_EQ(DrainSeparately(data, options), Slice(whole, 19));
      Tally total;
      for (; options.replica.index < count; ++options.replica.index) {
        Iterator after = data.Iterate(options).value();
        Drain(after);
        total += after.JobTally().value();
      }
      EXPECT_EQ(total,
                (Tally{unbroken.tally().elements, 0, unbroken.tally().order,
                       carried ? unbroken.tally().content : Checksum{}}));
    }
  }
}

TEST(Checkpoint, ATallyThatLacksAReplicaOrAnEarlierRunIsRefused) {
  const Dataset data = NoisyMixture();
  Iterator half = data.Iterate({.replica = {0, 2}}).value();
  Drain(half, 3);
  EXPECT_THAT(ErrorOf(half.Save(half.JobTally().value())),
              Mentions("18 elements, but the job has delivered 36"));

  Iterator resumed = data.Iterate({.resume = half.Save().value()}).value();
  Drain(resumed, 1);
  ASSERT_TRUE(resumed.Close().ok());
  EXPECT_THAT(ErrorOf(resumed.Save(resumed.tally())), Mentions("delivered 48"));
  EXPECT_EQ(resumed.Save(resumed.JobTally().value()).value().steps(), 4);
}

TEST(Checkpoint, OneOfALaterEpochNeedsTheEpochsAgain) {
  const Dataset data = Range(4);
  const Checkpoint saved = SaveAfter(data, 5, {.epochs = 3});
  EXPECT_THAT(ErrorOf(data.Iterate({.resume = saved})),
              Mentions("number of epochs"));
  EXPECT_EQ(Drain(data, {.epochs = 3, .resume = saved}).size(), 7);
}

TEST(Checkpoint, ADefaultMayBeWrittenOutOrLeftOut) {
  const auto spec = [](bool spelled) {
    const auto field = [&](const char* text) { return spelled ? text : ""; };
    return ParseSpec(absl::StrFormat(R"(
      stages { interleave { inputs { stages { range { count: 99 } } } %s } }
      stages { shuffle { block: 2 %s } }
      stages { enumerate { %s } }
      stages { normalize { feature: "value" %s } })",
                                     field("block_length: 1"),
                                     field("window: 64"),
                                     field("feature: 'index'"),
                                     field("scale: 1 dtype: FLOAT32")))
        .value();
  };
  EXPECT_NE(spec(true).ToSpec(), spec(false).ToSpec());
  EXPECT_EQ(Drain(spec(true), {.resume = SaveAfter(spec(false), 9)}),
            Slice(Drain(spec(false)), 9));
}

TEST(Checkpoint, StepsBoundTheWholeJob) {
  const Dataset data = Endless("a", 0).Batch(4);
  EXPECT_EQ(Drain(data, {.steps = 10, .resume = SaveAfter(data, 7)}),
            Slice(Drain(data, {.steps = 10}), 7));
}

TEST(Checkpoint, NoSkippedRecordIsRead) {
  const auto source = std::make_shared<Documents>(RandomLengths(1000, 5));
  const Dataset data = FromSource("d", source).Shuffle().Repeat().Batch(8);
  const Checkpoint saved =
      SaveAfter(data, 1, {.start_step = 600'000, .steps = 1});
  EXPECT_EQ(source->TakeReads().size(), 8);
  EXPECT_EQ(Drain(data, {.steps = 2, .resume = saved})[0].position.step,
            600'001);
  EXPECT_EQ(source->TakeReads().size(), 8);
}

TEST(Checkpoint, PackingResumesOnTheSameTokens) {
  const Dataset data =
      FromSource("d", std::make_shared<Documents>(RandomLengths(1000, 300)))
          .Shuffle()
          .Pack(128, {{"tokens"}})
          .Batch(4);
  EXPECT_TRUE(
      Drain(data, {.replica = AllOf(3), .resume = SaveAfter(data, 37)}) ==
      Slice(Drain(data), 37));
}

TEST(Checkpoint, WithNewWeightsEachSourceGoesOnFromItsOwnPlace) {
  const std::vector<WeightedDataset> inputs = {{Range(5000, {"a"})},
                                               {Range(5000, {"b", 10'000})}};
  const Dataset before = SampleFromDatasets(inputs, {.window = 100}).Batch(10);
  const Dataset after =
      SampleFromDatasets(inputs, {.window = 100, .phases = {{1000, {2, 1}}}})
          .Batch(10);
  const Checkpoint saved = SaveAfter(before, 100);
  EXPECT_THAT(saved.mixture_rows(), testing::ElementsAre(1000));
  std::vector<int64_t> values = ValuesOf(Drain(before, {.steps = 100}));
  for (const int64_t value :
       ValuesOf(Drain(after, {.steps = 190, .resume = saved})))
    values.push_back(value);
  std::map<int64_t, int64_t> counts;
  for (const int64_t value : values)
    ASSERT_EQ(value % 10'000, counts[value / 10'000]++);
  EXPECT_NEAR(counts[0], 500 + 600, 1);
  EXPECT_NEAR(counts[1], 500 + 300, 1);
}

TEST(Checkpoint, ASourceCanJoinOrLeaveButThePastStays) {
  const auto documents = [](const std::string& name) {
    return FromSource(name, std::make_shared<Documents>(
                                RandomLengths(300, 30, name[0])))
        .Shuffle()
        .Repeat();
  };
  const Dataset a = documents("a"), b = documents("b"), c = documents("c");
  const auto packed = [](const Dataset& mixture) {
    return mixture.Pack(40, {{"tokens"}}).Batch(20);
  };
  const Dataset before = packed(SampleFromDatasets({{a}, {b}}));
  const Checkpoint saved = SaveAfter(before, 50);
  const auto changed_at = [&](uint64_t row) {
    return packed(
        SampleFromDatasets({{c, 0}, {a}, {b}}, {.phases = {{row, {1, 1, 0}}}}));
  };

  const uint64_t row = saved.mixture_rows()[0];
  const SeenSteps whole = Drain(changed_at(row), {.steps = 100});
  EXPECT_TRUE(Slice(whole, 0, 50) == Drain(before, {.steps = 50}));
  EXPECT_TRUE(Drain(changed_at(row), {.steps = 100, .resume = saved}) ==
              Slice(whole, 50));
  std::string last;
  for (const SeenRow& seen : whole.back().rows) last += seen.records;
  EXPECT_THAT(
      last, testing::AllOf(Mentions("a:", "c:"), testing::Not(Mentions("b:"))));
  EXPECT_THAT(FailureOf(changed_at(row - 1), {.resume = saved}),
              Mentions("phases", "from row " + std::to_string(row)));
}

TEST(Checkpoint, RowsThatWaitInBucketsSurviveANewInput) {
  const auto documents = [](const std::string& name) {
    return FromSource(name, std::make_shared<Documents>(
                                RandomLengths(3000, 30, name[0])))
        .Shuffle();
  };
  const Dataset a = documents("a"), b = documents("b"), c = documents("c");
  const BucketOptions buckets = {.boundaries = {10, 28},
                                 .batch_sizes = {40, 30, 200}};
  const Dataset two =
      SampleFromDatasets({{a}, {b}}).BucketBySequenceLength(buckets);
  const Dataset three =
      SampleFromDatasets({{c, 0}, {a}, {b}}, {.phases = {{5000, {1, 1, 1}}}})
          .BucketBySequenceLength(buckets);
  EXPECT_TRUE(Drain(three, {.resume = SaveAfter(two, 66)}) ==
              Slice(Drain(three), 66));
  EXPECT_TRUE(Drain(two, {.resume = SaveAfter(three, 66)}) ==
              Slice(Drain(two), 66));
}

// Whatever a resume accepts, the new pipeline's past must be the old one's.
TEST(Checkpoint, NoAcceptedPhaseChangesThePast) {
  int accepted = 0;
  int refused = 0;
  for (uint64_t seed = 0; seed < 400; ++seed) {
    Rng rng(seed);
    const auto source = [&](const char* name) {
      return Range(1 + rng.Below(60), {name})
          .Repeat(rng.Bernoulli(0.3) ? kEndless : 1);
    };
    const Dataset a = source("a"), b = source("b"), c = source("c"),
                  z = source("z");
    const uint64_t shape = rng.Below(3);
    const auto build = [&](std::vector<WeightPhase> phases) {
      const Dataset inner = SampleFromDatasets(
          {{a}, {b}, {c, 0}}, {.window = 16, .phases = std::move(phases)});
      return (shape == 0   ? inner
              : shape == 1 ? Concatenate({inner.Take(150), z})
                           : SampleFromDatasets({{inner}, {z}}, {.window = 32}))
          .Batch(8);
    };
    const Dataset before = build({});
    const Dataset after = build(
        {{1 + rng.Below(120), {1.0 * rng.Below(2), 1.0 * rng.Below(2), 1}}});
    const uint64_t steps = 1 + rng.Below(12);
    const Checkpoint saved = SaveAfter(before, steps, {.threads = 1});
    if (FailureOf(after, {.threads = 1, .steps = 0, .resume = saved}) != "OK") {
      ++refused;
      continue;
    }
    ++accepted;
    ASSERT_EQ(Drain(after, {.threads = 1, .steps = saved.steps()}),
              Drain(before, {.threads = 1, .steps = steps}))
        << seed;
  }
  EXPECT_GT(std::min(accepted, refused), 50);
}

TEST(Checkpoint, KnowsWhereItsJobBeganAndWhatItReplayed) {
  const TempDir folder;
  const Dataset data = Range(40).Shuffle().Batch(4);
  const Checkpoint late = SaveAfter(data, 3, {.first_epoch = 5, .epochs = 2});
  EXPECT_EQ(Drain(data, {.epochs = 2, .resume = late}).size(), 17);
  EXPECT_THAT(FailureOf(data, {.first_epoch = 4, .resume = late}),
              Mentions("began at epoch 5"));

  const Recording first =
      Recording::FromIndices(data, {1, 2, 3, 4, 5, 6}, folder / "first")
          .value();
  const Recording second =
      Recording::FromIndices(data, {6, 2, 3, 4, 5, 1}, folder / "second")
          .value();
  const Checkpoint replayed = SaveAfter(data, 1, {.replay = first});
  EXPECT_THAT(ValuesOf(Drain(data, {.resume = replayed, .replay = first})),
              testing::ElementsAre(5, 6));
  EXPECT_THAT(FailureOf(data, {.resume = replayed}),
              Mentions("same recording"));
  EXPECT_THAT(FailureOf(data, {.resume = replayed, .replay = second}),
              Mentions("same recording"));
  EXPECT_THAT(ErrorOf(late.Write(folder / "first")),
              Mentions("not a checkpoint"));
}

TEST(Checkpoint, ARefusalSaysWhatDiffers) {
  const Checkpoint saved = SaveAfter(Range(100).Shuffle().Batch(8), 3);
  EXPECT_EQ(
      FailureOf(Range(100).Shuffle().Batch(8).Prefetch(2), {.resume = saved}),
      "OK");
  EXPECT_THAT(
      FailureOf(Range(100).Shuffle().Batch(8), {.seed = 1, .resume = saved}),
      Mentions("seed is 0", "is 1"));
  EXPECT_THAT(FailureOf(Range(100).Shuffle().Batch(9), {.resume = saved}),
              Mentions("stages[2].batch.size", "8 -> 9"));
  EXPECT_THAT(FailureOf(Range(101).Shuffle().Batch(8), {.resume = saved}),
              Mentions("100 -> 101"));

  const auto filtered = [](int64_t modulus) {
    return Range(100).Filter("f", {}, [=](const Row& row) {
      return row.Read<int64_t>(0)[0] % 2 == modulus;
    });
  };
  EXPECT_THAT(FailureOf(filtered(1), {.resume = SaveAfter(filtered(0), 3)}),
              Mentions("\"range\"", "a filter keeps other records"));
}

TEST(Checkpoint, KnowsItsDataButNotWhereItIs) {
  const TempDir folder;
  const Checkpoint saved =
      SaveAfter(LoadSpec(WriteShards(folder, "old")).value(), 3);
  const std::string moved = WriteShards(folder, "new");
  EXPECT_EQ(FailureOf(LoadSpec(moved).value(), {.resume = saved}), "OK");
  WriteShard(folder, "new/1.bin", 5, 200);
  EXPECT_THAT(FailureOf(LoadSpec(moved).value(), {.resume = saved}),
              Mentions("\"t\"", "1.bin has other bytes"));
}

TEST(Checkpoint, KeepsSkipsAndMasksWhichMoveNothingElse) {
  const Dataset data = Range(100).Shuffle().Batch(10);
  SeenSteps expected = Drain(data);
  const uint64_t record = ValuesOf(expected)[85];
  expected[8].rows[5] = {
      expected[8].rows[5].records, {std::string(8, '\0')}, false};
  expected.erase(expected.begin() + 4, expected.begin() + 7);
  const IterateOptions options = {.skipped_steps = {{0, 4, 7}},
                                  .masked_records = {{"", record}}};
  EXPECT_EQ(Drain(data, options), expected);
  EXPECT_EQ(Drain(data, {.resume = SaveAfter(data, 2, options)}),
            Slice(expected, 2));
}

TEST(Checkpoint, AnyDamageIsAnError) {
  const std::string bytes = SaveAfter(NoisyMixture(), 3).ToBytes();
  for (size_t size = 0; size < bytes.size(); ++size)
    EXPECT_THAT(ErrorOf(Checkpoint::FromBytes(bytes.substr(0, size))),
                Mentions("cut short"));
  for (size_t bit = 0; bit < 8 * bytes.size(); ++bit) {
    std::string flipped = bytes;
    flipped[bit / 8] ^= static_cast<char>(1 << bit % 8);
    EXPECT_THAT(ErrorOf(Checkpoint::FromBytes(flipped)),
                Mentions("checkpoint"));
  }
  EXPECT_THAT(
      ErrorOf(Checkpoint::FromBytes(std::string(bytes).replace(8, 1, "\2"))),
      Mentions("format version 2", "upgrade"));
}

TEST(Checkpoint, AFailedWriteLeavesThePreviousOne) {
  const TempDir folder;
  ASSERT_OK(SaveAfter(NoisyMixture(), 3).Write(folder / "saved"));
  const Checkpoint next = SaveAfter(NoisyMixture(), 4);
  rlimit before = {};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit tight = {40, before.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  const absl::Status status = next.Write(folder / "saved");
  setrlimit(RLIMIT_FSIZE, &before);
  EXPECT_THAT(ErrorOf(status), Mentions("saved", "cannot write"));
  EXPECT_EQ(Checkpoint::Read(folder / "saved").value().steps(), 3);
  EXPECT_EQ(
      std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
}

}  // namespace
}  // namespace isofeed
