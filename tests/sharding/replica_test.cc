#include "isofeed/sharding/replica.h"

#include <cstdint>

#include "gtest/gtest.h"

namespace isofeed {
namespace {

TEST(RowsOf, GivesTheFirstReplicasOneMore) {
  EXPECT_EQ(RowsOf({0, 3}, 11), (RowRange{0, 4}));
  EXPECT_EQ(RowsOf({1, 3}, 11), (RowRange{4, 8}));
  EXPECT_EQ(RowsOf({2, 3}, 11), (RowRange{8, 11}));
  EXPECT_EQ(RowsOf({kAllReplicas, 3}, 11), (RowRange{0, 11}));
}

TEST(RowsOf, CoversEachRowOnceAndAgreesWithOwnerOf) {
  for (uint64_t size = 0; size <= 40; ++size) {
    for (int count = 1; count <= 50; ++count) {
      uint64_t next = 0;
      for (int index = 0; index < count; ++index) {
        const RowRange rows = RowsOf({index, count}, size);
        ASSERT_EQ(rows.begin, next);
        ASSERT_EQ(rows.size(), size / count + (index < size % count));
        for (; next < rows.end; ++next)
          ASSERT_EQ(OwnerOf(next, size, count), index);
      }
      ASSERT_EQ(next, size);
    }
  }
}

TEST(RowsOf, DoesNotOverflow) {
  for (const int count : {1, 7, INT32_MAX}) {
    const RowRange last = RowsOf({count - 1, count}, UINT64_MAX);
    EXPECT_EQ(last, (RowRange{UINT64_MAX - UINT64_MAX / count, UINT64_MAX}));
    EXPECT_EQ(OwnerOf(last.begin, UINT64_MAX, count), count - 1);
    EXPECT_EQ(OwnerOf(last.end - 1, UINT64_MAX, count), count - 1);
  }
}

}  // namespace
}  // namespace isofeed
