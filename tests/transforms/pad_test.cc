#include "src/transforms/pad.h"

#include <limits>

#include "tests/support/status.h"

namespace isofeed {
namespace {

TEST(PaddingBytes, AFloatMayRoundButNotOverflow) {
  const Feature half = {"x", DType::kFloat16, {kVariable}};
  EXPECT_EQ(internal::PaddingBytes(half, 0.1).value(), "\x66\x2E");
  EXPECT_EQ(
      internal::PaddingBytes(half, -std::numeric_limits<double>::infinity())
          .value(),
      std::string("\0\xFC", 2));
  EXPECT_THAT(ErrorOf(internal::PaddingBytes(half, -1e9)),
              Mentions("-1e+09", "x: float16"));
}

}  // namespace
}  // namespace isofeed
