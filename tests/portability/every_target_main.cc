// Runs the tests once on each vector target that this CPU has.

#include <cstdint>
#include <cstdio>
#include <vector>

#include "gtest/gtest.h"
#include "hwy/highway.h"

namespace {

class TargetPerIteration : public testing::EmptyTestEventListener {
 public:
  void OnTestIterationStart(const testing::UnitTest& /*tests*/,
                            int iteration) override {
    target_ = targets.at(iteration);
    std::printf("vector target: %s\n", hwy::TargetName(target_));
  }

  // Again for each test, because some choose targets of their own.
  void OnTestStart(const testing::TestInfo& /*test*/) override {
    hwy::SetSupportedTargetsForTest(target_);
  }

  const std::vector<int64_t> targets = hwy::SupportedAndGeneratedTargets();

 private:
  int64_t target_ = 0;
};

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  auto* const listener = new TargetPerIteration;
  testing::UnitTest::GetInstance()->listeners().Append(listener);
  GTEST_FLAG_SET(repeat, static_cast<int>(listener->targets.size()));
  return RUN_ALL_TESTS();
}
