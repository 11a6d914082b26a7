#ifndef ISOFEED_SRC_FORMATS_ARRAYS_FIXED_LENGTH_H_
#define ISOFEED_SRC_FORMATS_ARRAYS_FIXED_LENGTH_H_

#include "src/formats/format.h"

namespace isofeed::internal {

// Records that are the given features, one after another, such as CIFAR's.
Format FixedLengthFormat();

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_ARRAYS_FIXED_LENGTH_H_
