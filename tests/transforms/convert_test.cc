#include <cmath>
#include <limits>
#include <vector>

#include "hwy/targets.h"
#include "isofeed/isofeed.h"
#include "src/transforms/convert_row.h"
#include "tests/support/status.h"
#include "tests/transforms/edge_values.h"

namespace isofeed {
namespace {

using ::testing::ElementsAre;

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

template <typename T>
Dataset OneRow(std::vector<T> values, std::vector<int64_t> shape = {}) {
  if (shape.empty()) shape = {std::ssize(values)};
  return FromArrays("row", {MakeArray("x", std::move(values), shape)});
}

// The first batch's bytes, viewed as T.
template <typename T>
std::vector<T> Delivered(const Dataset& dataset) {
  const Batch batch = dataset.Iterate({.threads = 1}).value().Next().value();
  const auto* values = static_cast<const T*>(batch[0].data);
  return {values, values + batch[0].size_bytes() / sizeof(T)};
}

// A 16-bit float's magnitude, from the definition of its format.
double Magnitude(uint32_t bits, int fraction_bits) {
  const int bias = (1 << (14 - fraction_bits)) - 1;
  const int exponent = bits >> fraction_bits;
  const int fraction = bits % (1 << fraction_bits);
  return std::ldexp(fraction + (exponent > 0 ? 1 << fraction_bits : 0),
                    std::max(exponent, 1) - bias - fraction_bits);
}

TEST(Cast, RoundsToEverySixteenBitFloatWithTiesToEven) {
  for (const auto& [dtype, fraction_bits] :
       {std::pair{DType::kFloat16, 10}, std::pair{DType::kBfloat16, 7}}) {
    const uint32_t infinity = 0x7FFF >> fraction_bits << fraction_bits;
    std::vector<float> inputs = {kInfinity, -kInfinity, -kNan};
    std::vector<uint16_t> expected = {
        static_cast<uint16_t>(infinity),
        static_cast<uint16_t>(0x8000 | infinity),
        static_cast<uint16_t>(infinity | 1 << (fraction_bits - 1))};
    for (uint32_t bits = 0; bits < infinity; ++bits) {
      const float exact = Magnitude(bits, fraction_bits);
      const float tie = (exact + Magnitude(bits + 1, fraction_bits)) / 2;
      for (const auto& [input, result] :
           {std::pair{exact, bits},
            {std::nextafter(tie, 0.0F), bits},
            {tie, bits + bits % 2},
            {std::nextafter(tie, kInfinity), bits + 1}}) {
        inputs.insert(inputs.end(), {input, -input});
        expected.push_back(result);
        expected.push_back(0x8000 | result);
      }
    }
    EXPECT_EQ(Delivered<uint16_t>(OneRow(inputs).Cast("", dtype)), expected);
  }
}

TEST(Cast, WidensEveryFloat16Exactly) {
  std::vector<Float16> inputs = {{0x7C00}, {0xFC00}};
  std::vector<double> expected = {kInfinity, -kInfinity};
  for (uint16_t bits = 0; bits < 0x7C00; ++bits) {
    inputs.insert(inputs.end(),
                  {{bits}, {static_cast<uint16_t>(0x8000 | bits)}});
    expected.insert(expected.end(),
                    {Magnitude(bits, 10), -Magnitude(bits, 10)});
  }
  EXPECT_EQ(Delivered<double>(OneRow(inputs).Cast("", DType::kFloat64)),
            expected);
}

TEST(Cast, TruncatesAndSaturatesFloats) {
  const Dataset row = OneRow<float>(
      {-kInfinity, -129, -1.9F, kNan, 1.9F, 255.9F, 0x1p31F, 0x1p63F});
  EXPECT_THAT(Delivered<uint8_t>(row.Cast("", DType::kUint8)),
              ElementsAre(0, 0, 0, 0, 1, 255, 255, 255));
  EXPECT_THAT(Delivered<int8_t>(row.Cast("", DType::kInt8)),
              ElementsAre(-128, -128, -1, 0, 1, 127, 127, 127));
  EXPECT_THAT(
      Delivered<int32_t>(row.Cast("", DType::kInt32)),
      ElementsAre(INT32_MIN, -129, -1, 0, 1, 255, INT32_MAX, INT32_MAX));
  EXPECT_THAT(Delivered<int64_t>(row.Cast("", DType::kInt64)),
              ElementsAre(INT64_MIN, -129, -1, 0, 1, 255, 1L << 31, INT64_MAX));
}

TEST(Cast, WrapsIntegersAndTestsBooleansAgainstZero) {
  const Dataset row = OneRow<int32_t>({-1, 0, 256, 257});
  EXPECT_THAT(Delivered<uint8_t>(row.Cast("", DType::kUint8)),
              ElementsAre(255, 0, 0, 1));
  EXPECT_THAT(Delivered<uint8_t>(row.Cast("", DType::kBool)),
              ElementsAre(1, 0, 1, 1));
}

TEST(Cast, KeepsTheRoundingOfEachCastInAChain) {
  const Dataset row = OneRow<float>({257, 1.5F});
  EXPECT_THAT(Delivered<float>(
                  row.Cast("", DType::kBfloat16).Cast("", DType::kFloat32)),
              ElementsAre(256, 1.5F));
  EXPECT_THAT(
      Delivered<float>(row.Cast("", DType::kUint8).Normalize("", {.scale = 2})),
      ElementsAre(510, 2));
}

TEST(Normalize, AppliesEachChannelsMeanAndStddevInEitherLayout) {
  const Dataset pixels = OneRow<uint8_t>({2, 4, 6, 10, 20, 30}, {1, 2, 3});
  NormalizeOptions options = {
      .scale = 0.5F, .mean = {1, 0, -1}, .stddev = {1, 2, 4}};
  EXPECT_THAT(Delivered<float>(pixels.Normalize("", options)),
              ElementsAre(0, 1, 1, 4, 5, 4));
  options.channels_first = true;
  EXPECT_THAT(Delivered<float>(pixels.Normalize("", options)),
              ElementsAre(0, 4, 1, 5, 1, 4));
  EXPECT_EQ(ToString(*pixels.Normalize("", options).schema()),
            "x: float32[3,1,2]");
}

TEST(Normalize, RoundsTheProductBeforeItSubtracts) {
  // A fused multiply-add would keep the product's last 2^-24.
  constexpr float kX = 1 + 0x1p-12F;
  const Dataset row = OneRow(std::vector<float>(100, kX))
                          .Normalize("", {.scale = kX, .mean = {1}});
  EXPECT_THAT(Delivered<float>(row), testing::Each(0x1p-11F));
}

TEST(Normalize, RefusesOptionsThatDoNotFit) {
  const Dataset pixels = OneRow<uint8_t>({1, 2, 3});
  const auto error = [&](const NormalizeOptions& options) {
    return ErrorOf(pixels.Normalize("", options).schema());
  };
  EXPECT_THAT(error({.mean = {1, 2}}), Mentions("2 values", "uint8[3]"));
  EXPECT_THAT(error({.stddev = {0}}), Mentions("stddev not 0"));
  EXPECT_THAT(error({.scale = kNan}), Mentions("must be finite"));
  EXPECT_THAT(error({.dtype = DType::kInt32}),
              Mentions("int32", "use float32"));
  EXPECT_THAT(error({.channels_first = true}), Mentions("two or more extents"));
}

std::vector<internal::ConvertPlan> PlansFrom(DType from) {
  static constexpr float kMean[] = {0.485F, -3e38F, 1e-40F};
  static constexpr float kGain[] = {4.367F, -2, 1e-38F};
  std::vector<internal::ConvertPlan> plans;
  for (const DType to : AllDTypes()) {
    plans.push_back({from, to});
    if (to < DType::kFloat16 || to == DType::kFloat64) continue;
    for (const float scale : {1.0F / 255, 3e38F}) {
      plans.push_back({from, to, true, false, 1, scale, kMean, kGain});
      plans.push_back({from, to, true, false, 3, scale, kMean, kGain});
      plans.push_back({from, to, true, true, 3, scale, kMean, kGain});
    }
  }
  return plans;
}

// Vector code takes rows in fours, as far as the shortest of them goes.
std::vector<std::vector<std::byte>> ConvertUnevenRows(
    internal::ConvertRows convert, const internal::ConvertPlan& plan,
    const std::byte* in) {
  constexpr uint32_t kAll = kEdgeValueCount;
  constexpr uint32_t kCounts[] = {kAll, kAll, kAll, kAll, 195, 66,   129,
                                  192,  0,    3,    63,   195, kAll, 3};
  std::vector<std::vector<std::byte>> results;
  std::vector<internal::RowToConvert> rows;
  for (const uint32_t count : kCounts) {
    // The spare bytes catch a write past the end.
    results.emplace_back(count * SizeOf(plan.to) + 64);
    rows.push_back({in + (kAll - count) * SizeOf(plan.from),
                    results.back().data(), count});
  }
  convert(plan, rows);
  return results;
}

TEST(VectorConverter, EqualsScalarCodeOnEveryTarget) {
  int compared = 0;
  for (const DType from : AllDTypes()) {
    std::vector<uint8_t> bytes = EdgeValues(from);
    bytes.insert(bytes.begin(), 0);  // Rows of files need not be aligned.
    const auto* in = reinterpret_cast<const std::byte*>(bytes.data() + 1);
    for (const internal::ConvertPlan& plan : PlansFrom(from)) {
      if (internal::VectorConverter(plan) == nullptr) continue;
      const auto expected =
          ConvertUnevenRows(internal::ScalarConverter(plan), plan, in);
      for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
        hwy::SetSupportedTargetsForTest(target);
        const auto actual =
            ConvertUnevenRows(internal::VectorConverter(plan), plan, in);
        hwy::SetSupportedTargetsForTest(0);
        ASSERT_TRUE(actual == expected)
            << hwy::TargetName(target) << ": " << ToString(from) << " to "
            << ToString(plan.to);
        ++compared;
      }
    }
  }
  EXPECT_GT(compared, 100);
}

}  // namespace
}  // namespace isofeed
