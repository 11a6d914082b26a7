#include "src/base/log.h"

#include <cstdlib>

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace isofeed {
namespace {

[[noreturn]] void LogBothAtLevel(const char* level) {
  setenv("ISOFEED_LOG", level, /*overwrite=*/1);
  internal::LogInfo("news");
  internal::LogWarning("trouble");
  std::_Exit(0);
}

TEST(LogDeathTest, OnlyAKnownLevelSilencesWarnings) {
  // The level is read once, so each case needs a new process.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const testing::ExitedWithCode exits(0);
  EXPECT_EXIT(LogBothAtLevel("INFO"), exits, "news.*trouble");
  EXPECT_EXIT(LogBothAtLevel(""), exits, "warning: trouble");
  EXPECT_EXIT(LogBothAtLevel("verbose"), exits, "verbose.*give info.*trouble");
  EXPECT_EXIT(LogBothAtLevel("off"), exits,
              testing::Not(testing::HasSubstr("trouble")));
}

}  // namespace
}  // namespace isofeed
