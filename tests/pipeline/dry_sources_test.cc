// Mixtures of many sources that run dry, and runs with many skipped ranges.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <vector>

#include "isofeed/isofeed.h"
#include "src/order/mix_tree.h"
#include "tests/support/batches.h"
#include "tests/support/status.h"

namespace isofeed {
namespace {

using internal::MixTree;

std::vector<uint64_t> SharesOfTree(const MixTree& tree, uint64_t begin,
                                   uint64_t end) {
  std::vector<MixTree::Share> shares;
  tree.Shares(begin, end, shares);
  shares.push_back(tree.Find(begin, end, (end - begin) / 2));
  std::vector<uint64_t> words;
  for (const MixTree::Share& share : shares) {
    EXPECT_EQ(tree.CountOf(share.leaf, begin), share.first);
    words.insert(words.end(),
                 {share.leaf, share.first, share.count, share.offset});
  }
  return words;
}

// Wide ranges of weights and large counts are where estimates fail.
TEST(DrySources, ATreeWithInputsRemovedEqualsANewOne) {
  for (const double octaves : {0.0, 3.0, 45.0, 200.0}) {
    Rng rng(static_cast<uint64_t>(octaves));
    std::vector<double> weights(150);
    for (double& weight : weights) weight = std::exp2(rng.Uniform(0, octaves));
    const auto lighter = [&](uint32_t a, uint32_t b) {
      return weights[a] < weights[b];
    };
    std::vector<uint32_t> live(weights.size());
    std::iota(live.begin(), live.end(), 0);
    MixTree tree(weights, live, 0);
    for (uint64_t key = 1; live.size() > 2; ++key) {
      std::vector<uint32_t> dried = {*std::ranges::max_element(live, lighter)};
      std::erase(live, dried[0]);
      dried.push_back(live[rng.Below(live.size())]);
      std::erase(live, dried[1]);
      std::ranges::sort(dried);
      tree.Remove(dried, weights[*std::ranges::max_element(live, lighter)],
                  key);

      MixTree built(weights, live, key);
      for (int bits = 0; bits < 63; bits += 4) {
        const uint64_t begin = rng.Below(uint64_t{1} << bits);
        const uint64_t end = begin + 1 + rng.Below(200);
        ASSERT_EQ(SharesOfTree(tree, begin, end),
                  SharesOfTree(built, begin, end));
      }
      const auto limit_of = [](uint32_t input) { return input % 3; };
      EXPECT_EQ(MixTree(tree).MostDraws(limit_of, 0),
                built.MostDraws(limit_of, 0));
    }
  }
}

Dataset ManyDrySources() {
  Rng rng(1);
  std::vector<WeightedDataset> inputs;
  for (int i = 0; i < 700; ++i) {
    inputs.push_back(
        {Range(rng.Below(20), {"s" + std::to_string(i)}), rng.Uniform(1, 100)});
  }
  return SampleFromDatasets(inputs);
}

std::string OrderOfTwoEpochs(const Dataset& dataset) {
  Iterator iterator = dataset.Batch(50).IterateOrder({.epochs = 2}).value();
  while (iterator.Next().value()) {
  }
  return iterator.tally().order.ToHex();
}

TEST(DrySources, KeepTheReleasedOrder) {
  EXPECT_EQ(OrderOfTwoEpochs(ManyDrySources()),
            "7121b8eb3830b37b98aa72427ba6e618");
  EXPECT_EQ(OrderOfTwoEpochs(ManyDrySources().Shuffle()),
            "74bb2b109dfdac6a5dee3750b52eea18");
}

TEST(DrySources, StartTheNextPhaseEarly) {
  const Dataset mixture =
      SampleFromDatasets({{Range(2, {"a"}), 1}, {Range(3, {"b"}), 0}},
                         {.phases = {{100, {1, 0}}, {200, {0, 1}}}});
  EXPECT_THAT(ValuesOf(Drain(mixture)), testing::ElementsAre(0, 1, 0, 1, 2));
}

TEST(SkippedRanges, MayOverlapInAnyOrder) {
  constexpr uint64_t kSteps = 200;
  Rng rng(1);
  IterateOptions options = {.epochs = 3};
  std::vector<bool> skipped(3 * kSteps);
  for (int i = 0; i < 150; ++i) {
    const uint64_t epoch = rng.Below(3);
    const uint64_t begin = rng.Below(kSteps);
    const uint64_t end = begin + rng.Below(8);
    options.skipped_steps.push_back({epoch, begin, end});
    for (uint64_t step = begin; step < std::min(end, kSteps); ++step)
      skipped[epoch * kSteps + step] = true;
  }
  std::vector<int64_t> expected;
  for (size_t i = 0; i < skipped.size(); ++i) {
    if (!skipped[i]) expected.push_back(i % kSteps);
  }
  EXPECT_EQ(ValuesOf(Drain(Range(kSteps), options)), expected);
}

}  // namespace
}  // namespace isofeed
