#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "isofeed/rng/philox.h"
#include "isofeed/rng/rng.h"
#include "src/rng/portable_math.h"
#include "tests/rng/statistics.h"

namespace isofeed {
namespace {

using testing::ElementsAre;

// The known answers are those of Random123.
TEST(Philox, GivesTheKnownAnswers) {
  EXPECT_THAT(Philox(0, 0, 0).words,
              ElementsAre(0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8));
  EXPECT_THAT(Philox(UINT64_MAX, UINT64_MAX, UINT64_MAX).words,
              ElementsAre(0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd));
  EXPECT_THAT(Philox({{0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}},
                     0x299f31d0a4093822)
                  .words,
              ElementsAre(0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1));
  EXPECT_EQ(
      DeriveKey(0x299f31d0a4093822, 0x85a308d3243f6a88, 0x0370734413198a2e),
      0x94fdccebd16cfe09);
}

TEST(Rng, GivesTheWordsOfPhiloxInOrder) {
  Rng rng(7, 9);
  for (int i = 0; i < 11; ++i)
    EXPECT_EQ(rng.Bits32(), Philox(i / 4, 9, 7).words[i % 4]);
  EXPECT_EQ(rng.Bits64(), Philox(2, 9, 7).words[3] |
                              uint64_t{Philox(3, 9, 7).words[0]} << 32);
  EXPECT_EQ(rng.words_drawn(), 13);
}

// `draw` gives one of `cells` equally likely values. A map draws a few times
// from each of many streams, so this does too.
template <typename Draw>
double UnevennessOf(size_t cells, Draw draw) {
  std::vector<uint32_t> counts(cells);
  for (uint64_t stream = 0; stream < 100'000 * Effort(); ++stream) {
    Rng rng(cells, stream);
    for (int i = 0; i < 3; ++i) ++counts.at(draw(rng));
  }
  return Unevenness(counts);
}

TEST(Rng, UniformIsEven) {
  EXPECT_LT(UnevennessOf(1000, [](Rng& rng) { return rng.Uniform() * 1000; }),
            kPlausible);
  EXPECT_LT(
      UnevennessOf(
          100, [](Rng& rng) { return std::floor(rng.Uniform(-30, 70)) + 30; }),
      kPlausible);
  const auto pair = [](Rng& rng) {
    const int first = rng.Uniform() * 30;
    return 30 * first + static_cast<int>(rng.Uniform() * 30);
  };
  EXPECT_LT(UnevennessOf(900, pair), kPlausible);
}

TEST(Rng, BelowHasNoBias) {
  EXPECT_LT(UnevennessOf(7, [](Rng& rng) { return rng.Below(7); }), kPlausible);
  // Without rejection, these bounds would favour a third of the values twofold.
  for (const int shift : {30, 62}) {
    const auto thirds = [shift](Rng& rng) {
      const uint64_t value = rng.Below(uint64_t{3} << shift);
      return 3 * (value >> shift) + value % 3;
    };
    EXPECT_LT(UnevennessOf(9, thirds), kPlausible) << shift;
  }
  EXPECT_GT(
      UnevennessOf(3, [](Rng& rng) { return rng.Bits32() % (3U << 30) >> 30; }),
      kRejected);
  EXPECT_EQ(Rng(1).Below(0), 0);
  EXPECT_EQ(Rng(1).Below(1), 0);
}

TEST(Rng, NormalFollowsItsDistribution) {
  const auto quantile = [](Rng& rng) {
    return 500 * std::erfc((3 - rng.Normal(3, 2)) / 2 / std::sqrt(2.0));
  };
  EXPECT_LT(UnevennessOf(1000, quantile), kPlausible);
}

TEST(Rng, BernoulliFollowsItsProbability) {
  constexpr int kDraws = 200'000;
  Rng rng(5);
  for (const double p : {0.0, 0.001, 0.3, 0.5, 1.0}) {
    int hits = 0;
    for (int i = 0; i < kDraws; ++i) hits += rng.Bernoulli(p);
    EXPECT_NEAR(hits, kDraws * p, kPlausible * std::sqrt(kDraws * p * (1 - p)));
  }
}

TEST(PortableMath, IsCloseToTheSystems) {
  Rng rng(6);
  for (int i = 0; i < 100'000; ++i) {
    const double x = rng.Uniform(-690, 690) / (1 << i % 20);
    const double y = std::exp(x);
    ASSERT_NEAR(internal::PortableExp(x), y, 1e-13 * y);
    ASSERT_NEAR(internal::PortableLog(y), std::log(y), 2e-15 * std::abs(x));
  }
}

}  // namespace
}  // namespace isofeed
