#ifndef ISOFEED_SRC_FORMATS_OPENING_DETECT_H_
#define ISOFEED_SRC_FORMATS_OPENING_DETECT_H_

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "isofeed/pipeline/files.h"

namespace isofeed::internal {

// The format that the start of an uncompressed file shows, or kAuto if none.
// The name only tells JSONL from other text, and helps with a damaged start.
FileFormat FormatOfContent(std::string_view head, std::string_view name);

bool LooksLikeText(std::string_view head);

// Says what a file of no known format is, if it can, and what to do.
absl::Status UnknownFormatError(std::string_view head, const std::string& name);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_OPENING_DETECT_H_
