// What users of other loaders report about orders, mixtures and replicas.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "tests/support/batches.h"
#include "tests/support/documents.h"
#include "tests/support/status.h"

namespace isofeed {
namespace {

using testing::ElementsAre;
using testing::UnorderedElementsAreArray;

std::vector<int64_t> Iota(int64_t count, int64_t start = 0) {
  std::vector<int64_t> values(count);
  std::iota(values.begin(), values.end(), start);
  return values;
}

Dataset Named(const std::string& name, uint64_t count, int64_t start = 0) {
  return Range(count, {name, start});
}

Tally TallyOf(const Dataset& dataset, IterateOptions options) {
  options.checksums = Checksums::kOrderAndContent;
  Iterator iterator = dataset.Iterate(options).value();
  while (!iterator.NextAll().value().empty()) {
  }
  return iterator.tally();
}

TEST(Order, BatchesAreTheSameOnEveryLayout) {
  const Dataset data =
      WithNoise(SampleFromDatasets({{Named("a", 150).Shuffle(), 3},
                                    {Named("b", 7).Shuffle().Repeat(9), 1}}))
          .Batch(20);
  const SeenSteps expected =
      Drain(data, {.seed = 5, .threads = 1, .epochs = 3});
  ASSERT_EQ(expected.size(), 33);
  for (const int threads : {1, 2, 7, 16}) {
    for (const int replicas : {1, 2, 3, 8, 25}) {
      EXPECT_EQ(Drain(data, {.seed = 5,
                             .replica = AllOf(replicas),
                             .threads = threads,
                             .epochs = 3}),
                expected);
      EXPECT_EQ(DrainSeparately(data, {.seed = 5,
                                       .replica = {0, replicas},
                                       .threads = threads,
                                       .epochs = 3}),
                expected);
    }
  }
}

TEST(Order, AMixtureOfTwoSourcesIsOneSequence) {
  const Dataset small =
      SampleFromDatasets(
          {{FromArrays("a", {MakeArray<int64_t>("x", Iota(8, 10), {2})})},
           {FromArrays("b", {MakeArray<int64_t>("x", Iota(8, 21), {2})})}})
          .Batch(3)
          .WithSeed(43);
  const Dataset large = SampleFromDatasets({{Named("a", 1'000'000)},
                                            {Named("b", 1'000'000, 1'000'000)}})
                            .Batch(4096)
                            .WithSeed(43);
  const Tally tally = TallyOf(large, {});
  EXPECT_EQ(tally.elements, 2'000'000);
  for (const int replicas : {1, 2, 3}) {
    EXPECT_EQ(DrainSeparately(small, {.replica = {0, replicas}}), Drain(small));
    EXPECT_EQ(TallyOf(large, {.replica = AllOf(replicas)}), tally);
  }
}

TEST(Order, EachEpochHasItsOwnOrderOnAnyReplicaCount) {
  const Dataset data = Range(60'000).Shuffle().Batch(64);
  std::set<std::vector<int64_t>> first_batches;
  for (uint64_t epoch = 0; epoch < 10; ++epoch)
    first_batches.insert(
        ValuesOf(Drain(data, {.first_epoch = epoch, .steps = 1})));
  EXPECT_EQ(first_batches.size(), 10);
  EXPECT_EQ(TallyOf(data, {.replica = AllOf(3), .epochs = 10}),
            TallyOf(data, {.epochs = 10}));
}

TEST(Order, ASmallSourceIsShuffledAnewInEachPass) {
  const Dataset data =
      SampleFromDatasets({{Named("small", 100).Shuffle().Repeat()},
                          {Named("large", 100'000, 100).Shuffle().Repeat()}})
          .Batch(100);
  std::vector<int64_t> small = ValuesOf(Drain(data, {.steps = 50}));
  std::erase_if(small, [](int64_t value) { return value >= 100; });
  std::set<std::vector<int64_t>> passes;
  for (size_t at = 0; at < 2000; at += 100) {
    const std::vector<int64_t> pass(small.begin() + at,
                                    small.begin() + at + 100);
    EXPECT_THAT(pass, UnorderedElementsAreArray(Iota(100)));
    passes.insert(pass);
  }
  EXPECT_EQ(passes.size(), 20);
}

TEST(Order, ZeroWeightsAndEmptySourcesEnd) {
  EXPECT_EQ(ValuesOf(Drain(SampleFromDatasets(
                {{Named("a", 25), 1}, {Named("b", 25, 100), 0}}))),
            Iota(25));
  EXPECT_EQ(Drain(SampleFromDatasets(
                      {{Named("a", 0)}, {Named("b", 2)}, {Named("c", 1)}}))
                .size(),
            3);
  EXPECT_EQ(Drain(Range(0).Shuffle().Repeat(), {.epochs = kEndless}).size(), 0);
  EXPECT_EQ(
      Drain(SampleFromDatasets({{Named("a", 0).Repeat()}, {Named("b", 2)}}))
          .size(),
      2);
  EXPECT_EQ(Drain(Range(9).Shuffle().FilterByValue("", {.min = 10}),
                  {.epochs = kEndless})
                .size(),
            0);
}

TEST(Order, EndlessEpochsGoOnPastAnEmptyOne) {
  const Dataset data =
      Range(1000).Shuffle().Take(2).FilterByValue("", {.max = 300});
  EXPECT_EQ(Drain(data, {.epochs = kEndless, .steps = 20}).size(), 20);
}

TEST(Order, EveryWindowHoldsEachSourcesShare) {
  const Dataset data = SampleFromDatasets({{Named("a", 1).Repeat(), 5},
                                           {Named("b", 1, 1).Repeat(), 3},
                                           {Named("c", 1, 2).Repeat(), 2}},
                                          {.window = 100})
                           .Batch(100);
  for (const SeenStep& step :
       Drain(data, {.start_step = 1'000'000'000'000, .steps = 20})) {
    std::map<int64_t, int> counts;
    for (const int64_t value : ValuesOf({step})) ++counts[value];
    EXPECT_NEAR(counts[0], 50, 1);
    EXPECT_NEAR(counts[1], 30, 1);
    EXPECT_NEAR(counts[2], 20, 1);
  }
}

TEST(Order, AWeightOfOneInAMillionIsHonoured) {
  const Dataset data = SampleFromDatasets({{Named("a", 9).Repeat(), 999'999},
                                           {Named("rare", 1).Repeat(), 1}})
                           .Batch(1000);
  EXPECT_NEAR(Locate(data, {"rare", 0}, {.steps = 50'000}).value().size(), 50,
              1);
}

TEST(Order, AddingAMapOrANamedSourceReshufflesNothing) {
  const Dataset a = Named("a", 500).Shuffle();
  const auto records = [](const Dataset& data) {
    std::vector<std::string> rows;
    for (const SeenStep& step : Drain(data)) {
      if (step.rows[0].records[0] == 'a') rows.push_back(step.rows[0].records);
    }
    return rows;
  };
  EXPECT_EQ(records(WithNoise(Named("a", 500)).Shuffle()), records(a));
  EXPECT_EQ(records(SampleFromDatasets({{Named("b", 500).Shuffle()}, {a}})),
            records(a));
  EXPECT_NE(ValuesOf(Drain(Named("b", 500).Shuffle())), ValuesOf(Drain(a)));
}

TEST(Order, ASourceThatIsUsedTwiceHasPassesOfItsOwn) {
  const Dataset a = Named("a", 40).Repeat(2);
  const std::vector<int64_t> draws =
      ValuesOf(Drain(WithNoise(Concatenate({a, a}))));
  EXPECT_EQ(std::set(draws.begin(), draws.end()).size(), 160);
}

TEST(Order, ASplitIsTheSameInEveryEpochAndForEverySeed) {
  const std::vector<Dataset> parts = Range(1000).Split({80, 20});
  const std::vector<int64_t> validation = ValuesOf(Drain(parts[1].Batch(50)));
  ASSERT_EQ(validation.size(), 200);
  EXPECT_LT(*std::min_element(validation.begin(), validation.end()), 100);
  for (uint64_t epoch = 0; epoch < 10; ++epoch) {
    std::vector<int64_t> all = ValuesOf(Drain(
        parts[0].Shuffle().Batch(50), {.seed = epoch, .first_epoch = epoch}));
    all.insert(all.end(), validation.begin(), validation.end());
    std::sort(all.begin(), all.end());
    EXPECT_EQ(all, Iota(1000));
  }
}

TEST(Order, TenBillionRecordsNeedNoList) {
  const std::vector<int64_t> first =
      ValuesOf(Drain(Range(10'000'000'000).Shuffle().Batch(256), {.steps = 1}));
  EXPECT_EQ(std::set(first.begin(), first.end()).size(), 256);
  EXPECT_GT(*std::max_element(first.begin(), first.end()), 9'000'000'000);
}

TEST(Replicas, AllTakeTheSameNumberOfSteps) {
  for (const int replica : {0, 1}) {
    EXPECT_EQ(
        Drain(Range(5).Batch(4, Remainder::kDrop), {.replica = {replica, 2}})
            .size(),
        1);
    EXPECT_EQ(Drain(Range(5).Batch(4), {.replica = {replica, 2}}).size(), 2);
  }
  const SeenSteps padded =
      DrainSeparately(Range(5).Batch(4, Remainder::kPad), {.replica = {0, 2}});
  ASSERT_EQ(padded.size(), 2);
  EXPECT_EQ(std::ranges::count(padded[1].rows, false, &SeenRow::valid), 3);
}

TEST(Replicas, PaddingRepeatsNoRecord) {
  const Dataset data = Range(10).Batch(6, Remainder::kPad);
  EXPECT_EQ(ValuesOf(DrainSeparately(data, {.replica = {0, 3}})), Iota(10));
  EXPECT_EQ(TallyOf(data, {}), TallyOf(Range(10).Batch(6), {}));
}

TEST(Replicas, EachSeesEverySource) {
  const Dataset data =
      SampleFromDatasets({{Named("a", 100)}, {Named("b", 100, 100)}}).Batch(2);
  for (const int replica : {0, 1}) {
    const std::vector<int64_t> values =
        ValuesOf(Drain(data, {.replica = {replica, 2}}));
    EXPECT_NEAR(std::ranges::count_if(
                    values, [](int64_t value) { return value < 100; }),
                50, 20);
  }
}

TEST(Replicas, MicroBatchesLeaveTheBatchAsItIs) {
  Iterator iterator = FromSource("d", std::make_shared<Documents>(
                                          std::vector<uint32_t>{1, 2, 3, 4, 5}))
                          .Batch(5)
                          .Iterate()
                          .value();
  const Batch batch = iterator.Next().value();
  const std::vector<MicroBatch> parts = batch.Split(2);
  EXPECT_THAT(parts[0].tensors[0].values<int64_t>(), ElementsAre(0, 1, 2));
  EXPECT_THAT(parts[1].tensors[0].values<int64_t>(), ElementsAre(3, 4));
  EXPECT_EQ(
      parts[1].tensors[1].values<int32_t>()[parts[1].tensors[1].offsets[1]],
      Documents::Token(4, 0));
  EXPECT_EQ(parts[1].mask.shape[0], 2);
}

// Small rows go straight from their source to the batch, but not through a
// later stage.
TEST(Sources, SmallRowsAreTheSameWithAndWithoutTheirShortcut) {
  std::vector<int64_t> ids(999);
  std::iota(ids.begin(), ids.end(), -5);
  const Dataset arrays = FromArrays(
      "a", {MakeArray("id", ids),
            MakeArray("weight", std::vector<float>(ids.begin(), ids.end())),
            MakeArray("code", std::vector<int16_t>(ids.begin(), ids.end()))});
  for (const Dataset& source : {arrays, Range(999, {.start = -5})}) {
    const Dataset data = source.Shuffle().Batch(100, Remainder::kPad);
    const IterateOptions options = {.replica = AllOf(3),
                                    .threads = 2,
                                    .checksums = Checksums::kOrderAndContent};
    const Feature first = data.schema().value()[0];
    Iterator dense = data.Iterate(options).value();
    Iterator mapped = data.Map("same", {{first.name}, {first}},
                               [](const Row& in, RowWriter& out, Rng& /*rng*/) {
                                 out.Write<int64_t>(0)[0] =
                                     in.Read<int64_t>(0)[0];
                                 return absl::OkStatus();
                               })
                          .Iterate(options)
                          .value();
    EXPECT_EQ(Drain(dense), Drain(mapped));
    EXPECT_EQ(dense.tally(), mapped.tally());
  }
}

TEST(Order, StepsAreKnownUnlessTheyDependOnIt) {
  const Dataset data = Range(10).Shuffle();
  EXPECT_EQ(data.Batch(4).KnownStepsInEpoch().value(), 3);
  EXPECT_EQ(data.Repeat().KnownStepsInEpoch().value(), kEndless);
  EXPECT_EQ(
      data.Take(5).FilterByValue("", {.max = 4}).KnownStepsInEpoch().value(),
      std::nullopt);
}

TEST(Seeds, AnInputsOwnDoesNotSpreadToTheOthers) {
  const Dataset a = Range(3, {"a"}).WithSeed(1);
  const Dataset b = Range(3, {"b"});
  EXPECT_THAT(ErrorOf(Zip({a, b}).schema()), Mentions("seeds 1 and 0"));
  EXPECT_THAT(Zip({a, b.WithSeed(1)}).ToSpec(), Mentions("seed: 1"));
}

}  // namespace
}  // namespace isofeed
