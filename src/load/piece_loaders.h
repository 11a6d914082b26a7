#ifndef ISOFEED_SRC_LOAD_PIECE_LOADERS_H_
#define ISOFEED_SRC_LOAD_PIECE_LOADERS_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "src/load/loader.h"
#include "src/order/record_table.h"

namespace isofeed::internal {

// Loaders for rows that hold parts of records. The input still sees whole
// records, so that its random draws are the same for every part of one.

struct PartsRule {
  // Of the input, all with the same first extent.
  std::vector<size_t> features;
  // That extent, as the order was planned with it.
  std::shared_ptr<const RecordTable> lengths;
  // Pieces in each input row.
  size_t arity = 1;
};

// Gives `features`, `length` long, then segment_ids, positions and mask.
// `padding` holds one value of each.
absl::StatusOr<LoaderPtr> MakePackLoader(LoaderPtr input, PartsRule rule,
                                         uint32_t length,
                                         std::vector<std::string> padding);

// Gives one element of each of `features`, and the others whole.
LoaderPtr MakeUnbatchLoader(LoaderPtr input, PartsRule rule);

// Fills [begin, end) with copies of `value`.
void FillWith(std::byte* begin, std::byte* end, const std::string& value);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_LOAD_PIECE_LOADERS_H_
