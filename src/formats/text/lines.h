#ifndef ISOFEED_SRC_FORMATS_TEXT_LINES_H_
#define ISOFEED_SRC_FORMATS_TEXT_LINES_H_

#include "src/formats/format.h"

namespace isofeed::internal {

// Each line is a record, without its LF or CRLF.
Format LinesFormat();

// The same, but blank lines are passed over.
Format JsonlFormat();

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_TEXT_LINES_H_
