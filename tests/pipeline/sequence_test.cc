// Filters, packing, padding and the cache.

#include <gtest/gtest.h>

#include <atomic>
#include <map>
#include <memory>
#include <set>

#include "tests/support/batches.h"
#include "tests/support/documents.h"
#include "tests/support/status.h"
#include "tests/support/temp_dir.h"

namespace isofeed {
namespace {

using Long = PackOptions::LongDocuments;

PackOptions BestFit(Long rule = Long::kRefuse) {
  return {{"tokens"}, PackOptions::Method::kBestFit, rule};
}

Dataset WithLengths(std::vector<uint32_t> lengths) {
  return FromSource("d", std::make_shared<Documents>(std::move(lengths)));
}

std::multiset<int32_t> PackedTokens(const Dataset& packed) {
  std::multiset<int32_t> tokens;
  Iterator iterator = packed.Batch(7).Iterate().value();
  while (const Batch batch = iterator.Next().value()) {
    const auto values = batch["tokens"].values<int32_t>();
    for (size_t i = 0; i < values.size(); ++i) {
      if (batch["token_mask"].values<bool>()[i]) tokens.insert(values[i]);
    }
  }
  return tokens;
}

TEST(Pack, GivesSegmentsPositionsAndAMask) {
  Iterator iterator = WithLengths({3, 0, 2, 1})
                          .Pack(4, {.features = {"tokens"}, .pad_values = {-1}})
                          .Batch(2)
                          .Iterate()
                          .value();
  const Batch batch = iterator.Next().value();
  EXPECT_THAT(batch["tokens"].values<int32_t>(),
              testing::ElementsAre(1, 2, 3, 20001, 20002, 30001, -1, -1));
  EXPECT_THAT(batch["segment_ids"].values<int32_t>(),
              testing::ElementsAre(1, 1, 1, 2, 1, 2, 0, 0));
  EXPECT_THAT(batch["positions"].values<int32_t>(),
              testing::ElementsAre(0, 1, 2, 0, 0, 0, 0, 0));
  EXPECT_THAT(batch["token_mask"].values<bool>(),
              testing::ElementsAre(1, 1, 1, 1, 1, 1, 0, 0));
}

TEST(Pack, LosesAndRepeatsNoToken) {
  const std::vector<uint32_t> lengths = RandomLengths(2500, 40);
  std::multiset<int32_t> all;
  for (size_t record = 0; record < lengths.size(); ++record) {
    for (size_t i = 0; i < lengths[record]; ++i)
      all.insert(Documents::Token(record, i));
  }
  const Dataset documents = WithLengths(lengths);
  EXPECT_TRUE(PackedTokens(documents.Shuffle().Pack(32, {{"tokens"}})) == all);
  EXPECT_TRUE(PackedTokens(documents.Pack(32, {{"tokens"}}).Shuffle()) == all);
  EXPECT_TRUE(
      PackedTokens(documents.Shuffle().Pack(32, BestFit(Long::kSplit))) == all);
  EXPECT_TRUE(PackedTokens(documents.Shuffle().Pack(5000, BestFit())) == all);
  EXPECT_TRUE(PackedTokens(documents.Pack(300'000, BestFit())) == all);
}

TEST(Pack, ALongDocumentIsTheUsersChoice) {
  const Dataset documents = WithLengths({2, 9, 3}).Shuffle();
  EXPECT_THAT(FailureOf(documents.Pack(4, BestFit())),
              Mentions("(pack)", "record 1 of \"d\"", "length of 9",
                       "SPLIT, TRUNCATE or DROP"));
  EXPECT_EQ(PackedTokens(documents.Pack(4, BestFit(Long::kSplit))).size(), 14);
  EXPECT_EQ(PackedTokens(documents.Pack(4, BestFit(Long::kTruncate))).size(),
            9);
  EXPECT_EQ(PackedTokens(documents.Pack(4, BestFit(Long::kDrop))).size(), 5);
  EXPECT_EQ(PackedTokens(documents.FilterByLength("", 0, 4).Pack(4, BestFit()))
                .size(),
            5);
}

TEST(Pack, EachOfEightReplicasReadsOnlyItsOwnRecords) {
  for (const bool indexed : {true, false}) {
    const auto source =
        std::make_shared<Documents>(RandomLengths(1500, 50), indexed);
    const Dataset kept =
        FromSource("d", source).Shuffle().FilterByLength("", 3);
    ASSERT_OK(kept.schema());
    EXPECT_EQ(source->TakeReads().size(), indexed ? 0 : 1500);
    for (const Dataset& data :
         {kept.Pack(64, {{"tokens"}}).Batch(16),
          kept.Pack(64, BestFit()).Batch(16), kept.PaddedBatch(16),
          kept.BucketBySequenceLength(
              {.boundaries = {20}, .batch_sizes = {24, 8}})}) {
      ASSERT_OK(data.schema());
      EXPECT_LE(source->TakeReads().size(), indexed ? 0 : 1500);
      for (int replica = 0; replica < 8; ++replica) {
        Iterator iterator = data.Iterate({.replica = {replica, 8}}).value();
        std::set<uint64_t> own;
        while (const Batch batch = iterator.Next().value()) {
          for (const RecordRef& record : batch.records())
            own.insert(record.record);
        }
        EXPECT_GT(own.size(), 100);
        EXPECT_THAT(source->TakeReads(), testing::ElementsAreArray(own));
      }
    }
  }
}

TEST(Pack, CountsFarAheadOfWhatItReads) {
  const Dataset data = WithLengths(RandomLengths(3000, 3))
                           .Shuffle()
                           .Repeat(170)
                           .FilterByLength("", 1)
                           .Pack(2, {{"tokens"}});
  Iterator large = data.Batch(300'000).IterateOrder().value();
  Iterator small = data.Batch(1000).IterateOrder().value();
  while (large.Next().value()) {
  }
  while (small.Next().value()) {
  }
  EXPECT_EQ(large.steps(), 2);
  EXPECT_EQ(large.tally(), small.tally());
}

TEST(Pack, ABadRecordMasksOnlyItsOwnTokens) {
  const auto source = std::make_shared<Documents>(std::vector<uint32_t>(6, 2));
  source->damaged = {3};
  const Dataset data = FromSource("d", source).Pack(4, {{"tokens"}}).Batch(3);
  EXPECT_THAT(FailureOf(data),
              Mentions("row 1", "it is damaged", "mask_bad_records"));
  EXPECT_THAT(FailureOf(data), Mentions("(record 3 of \"d\")"));
  const SeenSteps steps = Drain(data.MaskBadRecords(1));
  const SeenRow& row = steps[0].rows[1];
  EXPECT_TRUE(row.valid);
  EXPECT_EQ(row.cells[0], BytesOf<int32_t>({20001, 20002, 0, 0}));
  EXPECT_EQ(row.cells[1], BytesOf<int32_t>({1, 1, 0, 0}));
  EXPECT_EQ(row.cells[3], BytesOf<uint8_t>({1, 1, 0, 0}));
  EXPECT_EQ(Drain(data, {.masked_records = {{"d", 3}}}), steps);
  EXPECT_FALSE(
      Drain(data, {.masked_records = {{"d", 2}, {"d", 3}}})[0].rows[1].valid);
}

TEST(Pad, AllReplicasGetOneShape) {
  Iterator iterator = WithLengths({1, 2, 3, 11})
                          .PaddedBatch(4, {.multiple = 8})
                          .Iterate({.replica = {0, 2}})
                          .value();
  const Batch batch = iterator.Next().value();
  EXPECT_THAT(batch["tokens"].shape, testing::ElementsAre(2, 16));
  EXPECT_THAT(batch["tokens_length"].values<int32_t>(),
              testing::ElementsAre(1, 2));
}

TEST(Pad, NeverCutsARowShort) {
  const Dataset data = WithLengths({1, 7, 3});
  EXPECT_EQ(
      Drain(data.PaddedBatch(3, {{{.length = 9}}}))[0].rows[0].cells[1].size(),
      36);
  EXPECT_THAT(FailureOf(data.PaddedBatch(3, {{{.length = 4}}})),
              Mentions("record 1", "length of 7", "padded to 4"));
  EXPECT_EQ(Drain(data.BucketBySequenceLength({.boundaries = {5, 9},
                                               .batch_sizes = {2, 2, 2},
                                               .pad_to_boundary = true}))[0]
                .rows[0]
                .cells[1]
                .size(),
            16);
  EXPECT_THAT(
      FailureOf(data.BucketBySequenceLength(
          {.boundaries = {5}, .batch_sizes = {2, 2}, .pad_to_boundary = true})),
      Mentions("record 1", "higher boundary"));
}

TEST(Filter, RunsOnceForEachRecordAndStaysIndexed) {
  std::atomic<int> calls = 0;
  const Dataset data = Range(1000)
                           .Filter("even", {},
                                   [&](const Row& row) {
                                     return ++calls,
                                            row.Read<int64_t>(0)[0] % 2 == 0;
                                   })
                           .Shuffle()
                           .Batch(50);
  EXPECT_EQ(ValuesOf(Drain(data, {.epochs = 3})).size(), 1500);
  EXPECT_EQ(data.StepsInEpoch().value(), 10);
  EXPECT_EQ(calls, 1000);
}

TEST(Filter, SeesOnlyWhatEarlierFiltersKept) {
  const auto odd = [](const Row& row) -> absl::StatusOr<bool> {
    if (row.Read<int64_t>(0)[0] == 0) throw std::runtime_error("zero");
    return row.Read<int64_t>(0)[0] % 2 == 1;
  };
  EXPECT_EQ(Drain(Range(10)
                      .Shuffle()
                      .FilterByValue("", {.min = 1})
                      .Filter("odd", {}, odd))
                .size(),
            5);
  EXPECT_THAT(FailureOf(Range(10).Filter("odd", {}, odd)),
              Mentions("record 0", "predicate \"odd\"", "zero"));
}

TEST(Filter, NumbersMeanWhatTheyWouldInTheFeaturesType) {
  const Dataset floats =
      FromArrays("f", {MakeArray<float>("x", {0.1F, 0.2F, HUGE_VALF})});
  EXPECT_EQ(floats.FilterByValue("", {.one_of = {0.1}}).StepsInEpoch().value(),
            1);
  EXPECT_EQ(floats.FilterByValue("", {.max = 0.2}).StepsInEpoch().value(), 2);
  EXPECT_EQ(floats.FilterByValue("", {.max = 1e300}).StepsInEpoch().value(), 2);
  EXPECT_THAT(FailureOf(Range(3).FilterByValue("", {.one_of = {0x1p53}})),
              Mentions("(filter)", "2^53", "predicate"));
}

TEST(Filter, MayFollowARandomMapOnlyOfOtherFeatures) {
  const Dataset noisy = WithNoise(WithLengths({1, 2, 3}));
  EXPECT_EQ(Drain(noisy.FilterByLength("tokens", 2)).size(), 2);
  EXPECT_THAT(FailureOf(noisy.FilterByValue("value", {.min = 0})),
              Mentions("(filter)", "random", "move"));
}

TEST(Filter, ItsCacheServesOnlyTheSamePredicateAndData) {
  const TempDir folder;
  const auto source = std::make_shared<Documents>(RandomLengths(100, 3));
  const auto run = [&](const std::string& version, int64_t modulus,
                       uint64_t skip = 0) {
    const auto keep = [=](const Row& row) {
      return row.Read<int64_t>(0)[0] % modulus == 0;
    };
    const uint64_t rows =
        FromSource("d", source)
            .Skip(skip)
            .Filter("keep", {{"value"}, folder / "cache", version}, keep)
            .StepsInEpoch()
            .value();
    return std::pair<int, int>(rows, source->TakeReads().size());
  };
  EXPECT_EQ(run("1", 2), std::pair(50, 100));
  EXPECT_EQ(run("1", 2), std::pair(50, 100))
      << "a source without a version may have changed";
  source->version_text = "monday";
  EXPECT_EQ(run("1", 2), std::pair(50, 100));
  EXPECT_EQ(run("1", 2), std::pair(50, 0));
  EXPECT_EQ(run("2", 5), std::pair(20, 100));
  EXPECT_EQ(run("2", 5, 10), std::pair(18, 90));
  source->version_text = "tuesday";
  EXPECT_EQ(run("2", 5, 10), std::pair(18, 90));
  std::string bytes = ReadWholeFile(folder / "cache");
  bytes.back() ^= 1;
  folder.Write("cache", bytes);
  EXPECT_EQ(run("2", 5, 10), std::pair(18, 90));
}

TEST(Cache, ReadsEachRecordOnceWithinItsBudget) {
  const auto source =
      std::make_shared<Documents>(std::vector<uint32_t>(100, 2));
  Drain(FromSource("d", source).Cache().Shuffle().Batch(10),
        {.threads = 1, .epochs = 3});
  EXPECT_EQ(source->TakeReads().size(), 100);
  // The table takes 8 bytes for each record, and a row 64 with its overhead.
  Drain(FromSource("d", source).Cache(/*max_bytes=*/800 + 75 * 64).Batch(10),
        {.threads = 1, .epochs = 3});
  EXPECT_EQ(source->TakeReads().size(), 150);
  EXPECT_THAT(FailureOf(WithNoise(Range(5)).Cache()),
              Mentions("cache", "random", "move"));
}

}  // namespace
}  // namespace isofeed
