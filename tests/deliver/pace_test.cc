// When the consumer leaves the ring's tasks to the pool.

#include "src/deliver/pace.h"

#include <gtest/gtest.h>

#include <chrono>

namespace isofeed::internal {
namespace {

constexpr TaskHints kDecoded = {.decoded_block = true};
constexpr std::chrono::milliseconds kLong(20);
constexpr std::chrono::microseconds kShort(20);

Pace PaceOfQuickBatches(int threads) {
  Pace pace(threads, /*depth=*/8, /*on_gpu=*/false);
  pace.Observe(/*rows=*/64, /*batch_rows=*/64, kShort);
  return pace;
}

TEST(Pace, ThePoolWorksAloneUntilLongDecodesAreWellPast) {
  Pace pace = PaceOfQuickBatches(4);
  EXPECT_EQ(pace.Workers(), 3);
  pace.Follow(kDecoded, kLong);
  for (int task = 0; task < 100; ++task) pace.Follow({}, kShort);
  EXPECT_TRUE(pace.pool_alone());
  EXPECT_EQ(pace.Workers(), 4);
  for (int task = 0; task < 10'000; ++task) pace.Follow({}, kShort);
  EXPECT_FALSE(pace.pool_alone());
  EXPECT_EQ(pace.Workers(), 3);
}

TEST(Pace, TheConsumerStillHelpsAfterAQuickDecodeOrAnotherLongTask) {
  Pace pace = PaceOfQuickBatches(4);
  pace.Follow(kDecoded, kShort);
  pace.Follow({}, kLong);
  EXPECT_FALSE(pace.pool_alone());
}

TEST(Pace, OneThreadGainsNothingFromThePool) {
  Pace pace = PaceOfQuickBatches(1);
  pace.Follow(kDecoded, kLong);
  EXPECT_FALSE(pace.pool_alone());
}

}  // namespace
}  // namespace isofeed::internal
