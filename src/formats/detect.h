#ifndef ISOFEED_SRC_FORMATS_DETECT_H_
#define ISOFEED_SRC_FORMATS_DETECT_H_

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "isofeed/pipeline/files.h"
#include "src/formats/format.h"

namespace isofeed::internal {

// The format that the start of an uncompressed file shows, or kAuto if none.
// The name only tells JSONL from other text, and helps with a damaged start.
FileFormat FormatOfContent(std::string_view head, std::string_view name);

bool LooksLikeText(std::string_view head);

// A file's name without the extension of its compression.
std::string_view WithoutWrapper(std::string_view name);

// Refuses a file whose start and name both show a format that `reader` does not
// read. As bare tokens, records or lines, it would pass for data. `reader` is
// null if the files' content is to choose it.
absl::Status CheckNotForeign(std::string_view head, const std::string& name,
                             const Format* reader);

// Says what a file of no known format is, if it can, and what to do.
absl::Status UnknownFormatError(std::string_view head, const std::string& name);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_DETECT_H_
