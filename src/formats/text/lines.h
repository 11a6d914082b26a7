#ifndef ISOFEED_SRC_FORMATS_TEXT_LINES_H_
#define ISOFEED_SRC_FORMATS_TEXT_LINES_H_

#include "src/formats/shard.h"

namespace isofeed::internal {

// Each line is a record, without its LF or CRLF.
enum class BlankLines { kKeep, kSkip };
absl::StatusOr<ShardPtr> OpenLines(const FilePtr& file, BlankLines blank_lines,
                                   OpenContext& context);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_TEXT_LINES_H_
