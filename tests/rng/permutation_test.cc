#include "isofeed/rng/permutation.h"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <stdexcept>
#include <vector>

#include "gtest/gtest.h"
#include "hwy/targets.h"
#include "isofeed/rng/rng.h"
#include "src/order/identity.h"

namespace isofeed {
namespace {

bool IsBijection(uint64_t size) {
  const Permutation permutation(size, /*key=*/size * size);
  std::vector<bool> seen(size);
  std::vector<uint64_t> block;
  for (uint64_t first = 0; first < size; first += block.size()) {
    block.resize(std::min<uint64_t>(4096, size - first));
    std::iota(block.begin(), block.end(), first);
    permutation.Apply(absl::MakeSpan(block));
    for (const uint64_t value : block) {
      if (value >= size || seen[value]) return false;
      seen[value] = true;
    }
  }
  return true;
}

// Both ends of [0, size), and random indices between.
std::vector<uint64_t> SomeIndices(uint64_t size, size_t count) {
  Rng rng(size, count);
  std::vector<uint64_t> indices(count);
  for (uint64_t& index : indices) index = rng.Below(size);
  if (count > 1) {
    indices.front() = 0;
    indices.back() = size - 1;
  }
  return indices;
}

// Sizes beside each power of two, and one between each pair.
std::vector<uint64_t> AwkwardSizes() {
  std::vector<uint64_t> sizes;
  for (int bits = 1; bits <= 62; ++bits) {
    const uint64_t power = uint64_t{1} << bits;
    sizes.insert(
        sizes.end(),
        {power / 2 + 1, power - Rng(bits).Below(power / 2), power - 1, power});
  }
  return sizes;
}

TEST(Permutation, IsABijectionUpTo5000) {
  for (uint64_t size = 0; size <= 5000; ++size)
    ASSERT_TRUE(IsBijection(size)) << size;
}

TEST(Permutation, IsABijectionAroundPowersOfTwo) {
  for (uint64_t power = 1 << 13; power <= 1 << 24; power *= 2) {
    for (const uint64_t size : {power - 1, power, power + 1})
      ASSERT_TRUE(IsBijection(size)) << size;
  }
}

TEST(Permutation, Inverts) {
  for (const uint64_t size : AwkwardSizes()) {
    const Permutation permutation(size, ~size);
    for (const uint64_t index : SomeIndices(size, 500)) {
      ASSERT_EQ(permutation.Inverse(permutation(index)), index) << size;
      ASSERT_EQ(permutation(permutation.Inverse(index)), index) << size;
    }
  }
}

TEST(Permutation, RefusesWhatIsOutOfRange) {
  EXPECT_THROW(Permutation(Permutation::kMaxSize + 1, 0), std::out_of_range);
  for (const uint64_t size : {0, 10, 1000}) {
    EXPECT_THROW(Permutation(size, 0)(size), std::out_of_range);
    EXPECT_THROW(Permutation(size, 0).Inverse(size), std::out_of_range);
  }
}

// Runs a test with the library held to each vector target that this CPU has.
class EachVectorTarget : public testing::TestWithParam<int64_t> {
 protected:
  void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }
};

TEST_P(EachVectorTarget, PermutesAsTheScalarCodeDoes) {
  for (const uint64_t size : AwkwardSizes()) {
    const Permutation permutation(size, size + 1);
    for (const size_t count : {0, 1, 2, 15, 17, 128, 129, 700}) {
      std::vector<uint64_t> values = SomeIndices(size, count);
      std::vector<uint64_t> expected = values;
      for (uint64_t& value : expected) value = permutation(value);
      permutation.Apply(absl::MakeSpan(values));
      ASSERT_EQ(values, expected) << size;
    }
  }
}

TEST_P(EachVectorTarget, SumsTheOrderAsTheScalarCodeDoes) {
  enum Shape { kWholeRecords, kOnePart, kManyPieces };
  constexpr uint64_t kEpoch = 3;
  constexpr uint64_t kPosition = (uint64_t{1} << 40) - 5;
  Rng rng(11);
  const std::vector<uint64_t> ids = {rng.Bits64(), rng.Bits64(), rng.Bits64()};
  for (const Shape shape : {kWholeRecords, kOnePart, kManyPieces}) {
    internal::Rows rows;
    for (int row = 0; row < 700; ++row) {
      std::vector<internal::Piece> pieces(
          shape == kManyPieces ? 1 + rng.Below(3) : 1);
      const bool partial =
          shape == kManyPieces || (shape == kOnePart && row == 300);
      for (internal::Piece& piece : pieces)
        piece = {rng.Bits64(), rng.Bits64(), partial ? rng.Bits64() : 0,
                 partial ? rng.Bits32() : 0, rng.Bits32() % 3};
      rows.Append(pieces);
    }
    for (const size_t begin : {0, 3}) {
      Checksum expected;
      for (size_t end = begin; end < rows.size(); ++end) {
        ASSERT_EQ(
            internal::OrderChecksum(rows, begin, end, kEpoch, kPosition, ids),
            expected)
            << shape << " " << end;
        expected += internal::ChecksumTerm(
            internal::PlaceHash(kEpoch, kPosition + end - begin),
            internal::RowIdentity(rows[end], ids));
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Hwy, EachVectorTarget,
                         testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto& target) {
                           return hwy::TargetName(target.param);
                         });

}  // namespace
}  // namespace isofeed
