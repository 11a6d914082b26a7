#ifndef ISOFEED_SRC_FORMATS_TEXT_LINES_H_
#define ISOFEED_SRC_FORMATS_TEXT_LINES_H_

#include "src/formats/format.h"

namespace isofeed::internal {

// Each line is a record, without its line end.
Format LinesFormat();

// The same, but blank lines are passed over. With `features`, it reads those
// fields of each line.
Format JsonlFormat();

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_TEXT_LINES_H_
