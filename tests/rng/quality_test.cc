// Whether the shuffle can be told from a truly random order. Each test also
// shows that it rejects a Feistel network with fewer rounds.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <numeric>
#include <random>
#include <vector>

#include "isofeed/isofeed.h"
#include "src/rng/feistel.h"
#include "tests/rng/statistics.h"
#include "tests/support/status.h"

namespace isofeed {
namespace {

using Order = std::vector<uint64_t>;

// As a number of rounds: the library's own permutation.
constexpr int kReal = 0;

// Applies the permutation of one epoch.
void Permute(int rounds, uint64_t size, uint64_t epoch, Order& values) {
  const uint64_t key = DeriveKey(42, epoch);
  if (rounds == kReal)
    return Permutation(size, key).Apply(absl::MakeSpan(values));
  Rng rng(key, size);
  std::array<uint32_t, internal::Feistel::kRounds> keys;
  for (int round = 0; round < rounds; ++round) keys[round] = rng.Bits32();
  const internal::Feistel feistel(size, keys.data());
  for (uint64_t& value : values) {
    do {
      value = feistel.Encrypt(value, rounds);
    } while (value >= size);
  }
}

Order Sorted(uint64_t size) {
  Order order(size);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Order Shuffled(int rounds, uint64_t size, uint64_t epoch) {
  Order order = Sorted(size);
  Permute(rounds, size, epoch, order);
  return order;
}

// The distance between indices that differ in the network's high part alone.
uint64_t HighStep(uint64_t size) {
  return uint64_t{1} << (std::bit_width(size - 1) / 2);
}

// Prints the score, to be read after a run with more effort.
double Report(const char* test, uint64_t size, int rounds, double score) {
  std::printf("%s, n = %s, %s: %.1f\n", test, std::to_string(size).c_str(),
              rounds == kReal ? "the shuffle"
                              : (std::to_string(rounds) + " rounds").c_str(),
              score);
  return score;
}

double AllOrders(int rounds, uint64_t size) {
  size_t orders = 1;
  for (uint64_t i = 2; i <= size; ++i) orders *= i;
  std::vector<uint32_t> counts(orders);
  for (uint64_t epoch = 0; epoch < 200'000 * Effort(); ++epoch) {
    const Order order = Shuffled(rounds, size, epoch);
    size_t rank = 0;
    for (auto it = order.begin(); it != order.end(); ++it)
      rank =
          rank * (order.end() - it) +
          std::count_if(it, order.end(), [&](uint64_t x) { return x < *it; });
    ++counts[rank];
  }
  return Report("all orders", size, rounds, Unevenness(counts));
}

TEST(ShuffleQuality, AllOrdersOfAFewRowsAreEquallyLikely) {
  for (uint64_t size = 2; size <= 6; ++size)
    EXPECT_LT(AllOrders(kReal, size), kPlausible);
  // This is why small permutations are tables.
  EXPECT_GT(AllOrders(internal::Feistel::kRounds, 5), kRejected);
}

// Over many keys: where one index lands, and how far from there its neighbours
// in either part of the network do. Large sizes are folded into fewer cells.
double Neighbours(int rounds, uint64_t size) {
  constexpr uint64_t kMaxCells = 1 << 16;
  std::vector<uint32_t> places(std::min(size, kMaxCells));
  std::vector<uint32_t> near(std::min(size - 1, kMaxCells));
  std::vector<uint32_t> far = near;
  Order values;
  for (uint64_t epoch = 0; epoch < 500'000 * Effort(); ++epoch) {
    values = {0, 1, HighStep(size)};
    Permute(rounds, size, epoch, values);
    ++places[values[0] % places.size()];
    ++near[((values[1] + size - values[0]) % size - 1) % near.size()];
    ++far[((values[2] + size - values[0]) % size - 1) % far.size()];
  }
  return Report(
      "neighbours", size, rounds,
      std::max({Unevenness(places), Unevenness(near), Unevenness(far)}));
}

TEST(ShuffleQuality, NeighboursLandIndependently) {
  for (const uint64_t size :
       Order{17, 257, 300, 512, 4097, 60'000, 1'000'000'000'039})
    EXPECT_LT(Neighbours(kReal, size), kPlausible);
  for (const uint64_t size : {257, 300, 4097})
    EXPECT_GT(Neighbours(4, size), kRejected);
}

// Measures of one order's structure, to compare with those of a true shuffle.
class Structure {
 public:
  void Add(const Order& order) {
    const uint32_t size = order.size();
    // Position against value, by their leading and their trailing parts. The
    // first shows how evenly batches draw from data that is sorted by class.
    const uint64_t scale = (uint64_t{kClasses} << 32) / size;
    std::vector<std::vector<uint32_t>> tables(
        4, std::vector<uint32_t>(kClasses * kClasses));
    for (uint64_t i = 0; i < size; ++i) {
      for (int t = 0; t < 4; ++t) {
        const uint64_t row = t < 2 ? i * scale >> 32 : i % kClasses;
        const uint64_t column =
            t % 2 == 0 ? order[i] * scale >> 32 : order[i] % kClasses;
        ++tables[t][row * kClasses + column];
      }
    }
    auto measure = measures_.begin();
    for (const auto& table : tables) (measure++)->Add(ChiSquare(table));
    // How often the same stride recurs between neighbours.
    for (const uint64_t step : {uint64_t{1}, HighStep(size)}) {
      std::vector<uint32_t> strides(size);
      for (uint64_t i = step; i < size; ++i) {
        const uint64_t stride = order[i] + size - order[i - step];
        ++strides[stride < size ? stride : stride - size];
      }
      (measure++)->Add(ChiSquare(strides));
    }
  }

  double DistanceFrom(const Structure& other) const {
    double worst = 0;
    for (size_t i = 0; i < measures_.size(); ++i)
      worst = std::max(worst, measures_[i].DistanceFrom(other.measures_[i]));
    return worst;
  }

 private:
  static constexpr uint64_t kClasses = 16;
  std::array<Sample, 6> measures_;
};

struct Scores {
  double within_epochs;
  double across_epochs;
};

Scores CompareWithFisherYates(int rounds, uint64_t size) {
  const uint64_t epochs = std::max<uint64_t>(60, 2'000'000 / size) * Effort();
  std::mt19937_64 engine(size);
  Structure ideal;
  Structure within;
  Structure across;
  Order truly_random = Sorted(size);
  Order previous = Shuffled(rounds, size, 0);
  Order moves(size);
  for (uint64_t epoch = 1; epoch <= epochs; ++epoch) {
    for (uint64_t i = 1; i < size; ++i)
      std::swap(truly_random[i], truly_random[engine() % (i + 1)]);
    ideal.Add(truly_random);
    Order order = Shuffled(rounds, size, epoch);
    within.Add(order);
    // Which record takes each record's place in the next epoch.
    for (uint64_t i = 0; i < size; ++i) moves[previous[i]] = order[i];
    across.Add(moves);
    previous = std::move(order);
  }
  return {Report("within epochs", size, rounds, within.DistanceFrom(ideal)),
          Report("across epochs", size, rounds, across.DistanceFrom(ideal))};
}

TEST(ShuffleQuality, HasNoMoreStructureThanATrueShuffle) {
  for (const uint64_t size : {256, 257, 300, 4097, 60'000}) {
    const Scores scores = CompareWithFisherYates(kReal, size);
    EXPECT_LT(scores.within_epochs, kPlausible);
    EXPECT_LT(scores.across_epochs, kPlausible);
  }
  for (const uint64_t size : {257, 60'000}) {
    const Scores scores = CompareWithFisherYates(2, size);
    EXPECT_GT(scores.within_epochs, kRejected);
    EXPECT_GT(scores.across_epochs, kRejected);
  }
  EXPECT_GT(CompareWithFisherYates(4, 300).within_epochs, kRejected);
}

// The largest rank correlation between any two of the orders.
double WorstCorrelation(const std::vector<Order>& orders) {
  const double n = orders[0].size();
  const double mean = (n - 1) / 2;
  double worst = 0;
  for (size_t a = 0; a < orders.size(); ++a) {
    for (size_t b = 0; b < a; ++b) {
      double sum = 0;
      for (size_t i = 0; i < n; ++i)
        sum += (orders[a][i] - mean) * (orders[b][i] - mean);
      worst = std::max(
          worst, std::abs(sum) / (n * (n * n - 1) / 12) * std::sqrt(n - 1));
    }
  }
  return worst;
}

TEST(ShuffleQuality, NeighbouringSeedsEpochsAndPassesAreUncorrelated) {
  constexpr uint64_t kEach = 4;
  for (const uint64_t size : {200, 257, 5000}) {
    std::vector<Order> orders;
    // What keys made by adding the three would give.
    std::vector<Order> added;
    for (uint64_t seed = 0; seed < kEach; ++seed) {
      absl::StatusOr<Iterator> iterator =
          Range(size).Shuffle().Repeat(kEach).Batch(size).Iterate(
              {.seed = seed, .epochs = kEach});
      ASSERT_OK(iterator);
      while (const Batch batch = iterator->Next().value()) {
        const auto values = batch["value"].values<int64_t>();
        orders.emplace_back(values.begin(), values.end());
        added.push_back(
            Shuffled(kReal, size, seed + batch.epoch() + batch.step()));
      }
    }
    ASSERT_EQ(orders.size(), kEach * kEach * kEach);
    EXPECT_LT(WorstCorrelation(orders), kPlausible) << size;
    EXPECT_GT(WorstCorrelation(added), kRejected) << size;
  }
}

}  // namespace
}  // namespace isofeed
