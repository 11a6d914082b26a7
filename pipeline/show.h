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
  // The features to show. Empty means all. ShowPicture draws the first of them
  // that is an image.
  std::vector<std::string> features = {};
  // The most rows to show, starting at the batch's first row.
  uint64_t rows = 8;
  // The most values to show of one feature of a row, or of one decoded segment.
  // Eight characters of text count as one.
  uint64_t values = 32;
  // Turns tokens into text. If it is given, ShowText uses it on the first
  // feature that is a list of integers, and on "labels". Each call gets one
  // segment, which is the part of a document that lies in one row.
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
