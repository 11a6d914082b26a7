#ifndef ISOFEED_SRC_TRANSFORMS_TOKEN_WINDOWS_H_
#define ISOFEED_SRC_TRANSFORMS_TOKEN_WINDOWS_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "src/load/loader.h"
#include "src/load/token_runs.h"

namespace isofeed::internal {

// What becomes of a window of the `tokens` source.
struct WindowRule {
  // Of the row. With labels, the window has one token more.
  uint32_t length = 0;
  std::optional<LabelRule> labels = {};
  // The bytes of the token that ends a document. Empty if none does.
  std::string end_of_document = {};
  // Whether it gets segment_ids and positions.
  bool has_segments = false;
  std::optional<int32_t> source = {};
  bool has_segment_lengths = false;
};

// After the tokens come those of segment_ids, positions, labels, source_id and
// segment_lengths that the rule asks for.
absl::StatusOr<LoaderPtr> MakeWindowLoader(const LoaderPtr& windows,
                                           WindowRule rule);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_TRANSFORMS_TOKEN_WINDOWS_H_
