#ifndef ISOFEED_SRC_LOAD_PIECE_LOADERS_H_
#define ISOFEED_SRC_LOAD_PIECE_LOADERS_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "src/load/document_parts.h"

namespace isofeed::internal {

// Loaders for rows that hold parts of records.

// Gives `features`, `length` long, then segment_ids, positions and mask.
// `padding` holds one value of each. The place of a document that is bad or
// masked holds padding, and is outside every segment.
absl::StatusOr<LoaderPtr> MakePackLoader(const LoaderPtr& input, PartsRule rule,
                                         uint32_t length,
                                         std::vector<std::string> padding);

// Gives one element of each of `features`, and the others whole.
LoaderPtr MakeUnbatchLoader(const LoaderPtr& input, PartsRule rule);

// Fills [begin, end) with copies of `value`.
void FillWith(std::byte* begin, std::byte* end, const std::string& value);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_LOAD_PIECE_LOADERS_H_
