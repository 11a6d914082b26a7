#include <cstdint>
#include <vector>

#include "absl/strings/str_cat.h"
#include "hwy/targets.h"
#include "tests/image/model.h"
#include "tests/image/run_stage.h"
#include "tests/support/status.h"

namespace isofeed::image_testing {
namespace {

std::string ResizeSpec(int height, int width) {
  return absl::StrCat("operations { resize { height: ", height,
                      " width: ", width, " } }");
}

void ExpectOnEveryTarget(const Picture& in, const std::string& spec,
                         const Picture& expected) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    EXPECT_EQ(RunOn(in, spec).value(), expected)
        << hwy::TargetName(target) << ": " << spec << " of "
        << testing::PrintToString(in);
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(ImageResize, FollowsTheStatedArithmeticOnEveryTarget) {
  // Both sides of the sizes of vectors, tiles and strips.
  const std::vector<int> sides = {1,  2,  5,  15, 16, 17, 22,
                                  33, 63, 64, 65, 81, 130};
  Rng rng(1);
  const auto side = [&] { return sides[rng.Below(sides.size())]; };
  for (int trial = 0; trial < 120; ++trial) {
    const int size[] = {side(), side(), side(), side()};
    const Picture in = Noise(size[0], size[1], 1 + trial % 4);
    ExpectOnEveryTarget(in, ResizeSpec(size[2], size[3]),
                        Resized(in, size[2], size[3]));
  }
}

TEST(ImageResize, FlipsOnEveryTarget) {
  for (int channels = 1; channels <= 4; ++channels) {
    for (int width = 1; width <= 35; ++width) {
      const Picture in = Noise(2, width, channels);
      ExpectOnEveryTarget(in, "operations { random_flip { probability: 1 } }",
                          Mirrored(in));
    }
  }
}

TEST(ImageResize, KeepsWhiteWhiteAtExtremeRatios) {
  const auto white = [](int height, int width) {
    return Paint(height, width, 1, [](int, int, int) { return 255; });
  };
  ExpectOnEveryTarget(white(65535, 1), ResizeSpec(1, 40), white(1, 40));
  ExpectOnEveryTarget(white(2, 3), ResizeSpec(1, 65535), white(1, 65535));
}

TEST(ImageResize, AveragesStripesAway) {
  const Picture stripes =
      Paint(8, 90, 1, [](int, int x, int) { return x % 2 * 255; });
  const Picture out = RunOn(stripes, ResizeSpec(8, 10)).value();
  for (int x = 1; x < 9; ++x) EXPECT_NEAR(out.at(0, x, 0), 127.5, 2);
}

// These values are a permanent format.
TEST(ImageResize, IsPinned) {
  EXPECT_EQ(RunOn(Picture{1, 2, 1, {0, 100}}, ResizeSpec(1, 4)).value().bytes,
            (std::string{0, 25, 75, 100}));
  const Picture in = Noise(75, 100, 3);
  EXPECT_EQ(Crc(RunOn(in, ResizeSpec(31, 47)).value().bytes), 3104280324U);
  EXPECT_EQ(Crc(RunOn(in, ResizeSpec(224, 224)).value().bytes), 1813205569U);
}

}  // namespace
}  // namespace isofeed::image_testing
