#include "src/deliver/host_copy.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "gtest/gtest.h"
#include "isofeed/isofeed.h"

namespace isofeed::internal {
namespace {

TEST(GatherOnHost, CopiesBorrowedRowsAndLeavesTheOthers) {
  constexpr uint32_t kRows = 23;
  for (const size_t bytes : {1, 4, 8, 63, 1024, 1025, 4098, 32768, 32769}) {
    Rng rng(bytes);
    // Each has its own allocation, so that a sanitizer sees a read past it.
    std::vector<std::vector<std::byte>> sources(kRows);
    std::vector<std::byte> batch((kRows + 1) * bytes, std::byte{7});
    std::vector<std::byte> expected = batch;
    std::vector<RowRef> rows;
    std::vector<Cell> cells;
    for (uint32_t i = 0; i < kRows; ++i) {
      const uint32_t id = i * 5 % kRows;
      rows.push_back({nullptr, 0, id});
      if (i % 7 == 2) {
        cells.push_back({nullptr, 0});
      } else if (i % 7 == 5) {
        cells.push_back({&batch[id * bytes], bytes});
      } else {
        sources[i].resize(bytes);
        for (std::byte& value : sources[i])
          value = static_cast<std::byte>(rng.Bits64());
        std::copy_n(sources[i].data(), bytes, &expected[id * bytes]);
        cells.push_back({sources[i].data(), bytes});
      }
    }
    GatherOnHost(batch.data(), bytes, rows, cells.data());
    EXPECT_TRUE(batch == expected) << "rows of " << bytes << " bytes";
  }
}

}  // namespace
}  // namespace isofeed::internal
