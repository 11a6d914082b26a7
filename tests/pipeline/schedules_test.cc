// Batch sizes that change, and mixtures whose weights count tokens.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "isofeed/isofeed.h"
#include "tests/support/batches.h"
#include "tests/support/documents.h"
#include "tests/support/status.h"

namespace isofeed {
namespace {

std::vector<size_t> BatchSizesOf(const SeenSteps& steps) {
  std::vector<size_t> sizes;
  for (const SeenStep& step : steps) sizes.push_back(step.rows.size());
  return sizes;
}

TEST(BatchSchedule, RampsUpOnceAndKeepsTheRowsAndChecksumsOfOneSize) {
  const Dataset rows = WithNoise(Range(40).Shuffle());
  const IterateOptions job = {.replica = AllOf(3),
                              .epochs = 3,
                              .checksums = Checksums::kOrderAndContent};
  const Dataset ramped = rows.Batch(
      2, {{3, 8}, {5, 16}, {.start_step = 1, .size = 30, .epoch = 2}});
  Iterator scheduled = ramped.Iterate(job).value();
  Iterator constant = rows.Batch(7).Iterate(job).value();
  const SeenSteps steps = Drain(scheduled);
  EXPECT_THAT(BatchSizesOf(steps),
              testing::ElementsAre(2, 2, 2, 8, 8, 16, 2, 16, 16, 8, 16, 24));
  EXPECT_EQ(ValuesOf(steps), ValuesOf(Drain(constant)));
  EXPECT_EQ(scheduled.tally(), constant.tally());
  EXPECT_EQ(ramped.StepsInEpoch(1).value(), 3);
  EXPECT_EQ(ramped.KnownStepsInEpoch().value(), std::nullopt);
}

TEST(BatchSchedule, AnEndlessJobStartsAtAnyStepAtOnce) {
  const Dataset data = Range(10).Repeat().Batch(1, {{5, 3}});
  EXPECT_THAT(
      ValuesOf(Drain(data, {.start_step = 5 + 10'000'000'000, .steps = 1})),
      testing::ElementsAre(5, 6, 7));
}

TEST(BatchSchedule, BadPhasesAreNamed) {
  const auto failure = [](const std::vector<BatchPhase>& phases) {
    return FailureOf(Range(10).Batch(2, phases));
  };
  EXPECT_THAT(failure({{0, 4}}), Mentions("phases[0]", "start_step is 0"));
  EXPECT_THAT(failure({{3, 0}}), Mentions("phases[0]", "size is 0"));
  EXPECT_THAT(failure({{3, 4}, {3, 5}}), Mentions("phases[1]", "rising order"));
  EXPECT_THAT(failure({{kEndless, 4}}), Mentions("start_step is", "use 0 to"));
}

// Lengths with a long tail, as those of real text have.
Dataset TextOfMeanLength(const std::string& name, double mean) {
  Rng rng(name[0]);
  std::vector<uint32_t> lengths(3000);
  for (uint32_t& length : lengths)
    length = static_cast<uint32_t>(mean * std::exp(rng.Normal(-0.5, 1)));
  return FromSource(name, std::make_shared<Documents>(lengths))
      .Shuffle()
      .Repeat();
}

TEST(MixByLength, GivesEachSourceItsShareOfAMillionTokens) {
  const std::vector<WeightedDataset> inputs = {
      {TextOfMeanLength("short", 100), 0.7},
      {TextOfMeanLength("long", 1000), 0.3}};
  const auto share_of_long = [&](const SampleOptions& options, uint32_t lanes,
                                 uint64_t seed) {
    const Dataset data = SampleFromDatasets(inputs, options)
                             .Pack(1000, {{"tokens"}})
                             .Batch(8)
                             .WithLanes(lanes);
    const auto sources =
        ExpectedTally(data, {.seed = seed, .steps = 125}).value().sources;
    EXPECT_EQ(sources.at("short").tokens + sources.at("long").tokens,
              1'000'000);
    return static_cast<double>(sources.at("long").tokens) / 1e6;
  };
  EXPECT_GT(share_of_long({}, 1, 0), 0.75);
  double worst = 0;
  for (uint64_t seed = 0; seed < 10; ++seed)
    worst = std::max(
        worst,
        std::abs(share_of_long({.weight_by_length = "tokens"}, 1, seed) - 0.3));
  RecordProperty("worst_error", std::to_string(worst));
  EXPECT_LT(worst, 0.01 * 0.3);
  // Each lane may be half a document off.
  EXPECT_NEAR(share_of_long({.weight_by_length = "tokens"}, 4, 0), 0.3, 0.01);
}

TEST(MixByLength, RefusalsNameTheFix) {
  const Dataset text = TextOfMeanLength("a", 5);
  const SampleOptions by_tokens = {.weight_by_length = "tokens"};
  EXPECT_THAT(
      FailureOf(SampleFromDatasets({{text}}, {.weight_by_length = "value"})),
      Mentions("weight_by_length of inputs[0]", "has no length"));
  EXPECT_THAT(FailureOf(SampleFromDatasets(
                  {{text}}, {.window = 8, .weight_by_length = "tokens"})),
              Mentions("window is 8", "leave the window out"));
  const Dataset empty =
      FromSource("e", std::make_shared<Documents>(std::vector<uint32_t>(3)))
          .Repeat();
  EXPECT_THAT(
      FailureOf(SampleFromDatasets({{text}, {empty}}, by_tokens)),
      Mentions("inputs[1]", "every record of this endless input is empty"));
  EXPECT_THAT(
      FailureOf(SampleFromDatasets({{text}}, by_tokens).Take(9).Shuffle()),
      Mentions("mixed by length", "move this shuffle"));
}

}  // namespace
}  // namespace isofeed
