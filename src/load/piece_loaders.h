#ifndef ISOFEED_SRC_LOAD_PIECE_LOADERS_H_
#define ISOFEED_SRC_LOAD_PIECE_LOADERS_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "src/load/document_parts.h"
#include "src/load/token_runs.h"

namespace isofeed::internal {

// Loaders for rows that hold parts of records.

// What a packed row holds.
struct PackedRow {
  uint32_t length = 0;
  // The bytes of one value for each packed feature, in the type that it gets.
  std::vector<std::string> padding = {};
  std::optional<LabelRule> labels = {};
  // The number of each leaf's source, from the first leaf under the pack. Empty
  // unless the row has source_ids.
  std::vector<uint32_t> sources = {};
  bool has_segment_lengths = false;
};

// Gives the rule's features, then segment_ids, positions and token_mask, and
// then those of labels, source_ids and segment_lengths that `row` asks for. The
// place of a document that is bad or masked holds padding, whose segment id is
// 0.
absl::StatusOr<LoaderPtr> MakePackLoader(const LoaderPtr& input, PartsRule rule,
                                         PackedRow row);

// Gives one element of each of `features`, and the others whole.
LoaderPtr MakeUnbatchLoader(const LoaderPtr& input, PartsRule rule);

// Fills [begin, end) with copies of `value`.
void FillWith(std::byte* begin, std::byte* end, const std::string& value);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_LOAD_PIECE_LOADERS_H_
