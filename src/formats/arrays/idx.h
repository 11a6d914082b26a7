#ifndef ISOFEED_SRC_FORMATS_ARRAYS_IDX_H_
#define ISOFEED_SRC_FORMATS_ARRAYS_IDX_H_

#include "src/formats/format.h"

namespace isofeed::internal {

// The format of MNIST.
Format IdxFormat();

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_ARRAYS_IDX_H_
