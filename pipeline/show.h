#ifndef ISOFEED_PIPELINE_SHOW_H_
#define ISOFEED_PIPELINE_SHOW_H_

// What a batch on the host holds, for people to look at. The layout of the text
// and of the picture may change between releases.

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "isofeed/pipeline/batch.h"

namespace isofeed {

struct ShowOptions {
  // Empty means all. A picture is of the first that is an image.
  std::vector<std::string> features = {};
  // The most rows to show, from the batch's first.
  uint64_t rows = 8;
  // The most values to show of one feature of a row, or of one decoded segment.
  // Eight characters of text count as one.
  uint64_t values = 32;
  // Turns tokens into text. If given, it decodes the first list of integers
  // among the features, and "labels", one segment at a time.
  std::function<std::string(const std::vector<int64_t>& tokens)> decode = {};
};

// Each row's records and values, as lines of UTF-8.
absl::StatusOr<std::string> ShowText(const Batch& batch,
                                     const ShowOptions& options = {});

// The rows' images side by side, as the bytes of a PNG file. Values that are
// not uint8 are scaled, so that they span black to white.
absl::StatusOr<std::string> ShowPicture(const Batch& batch,
                                        const ShowOptions& options = {});

}  // namespace isofeed

#endif  // ISOFEED_PIPELINE_SHOW_H_
