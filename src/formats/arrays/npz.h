#ifndef ISOFEED_SRC_FORMATS_ARRAYS_NPZ_H_
#define ISOFEED_SRC_FORMATS_ARRAYS_NPZ_H_

#include "src/formats/format.h"

namespace isofeed::internal {

// Each array is a feature, and row i of all of them is record i.
Format NpzFormat();

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_ARRAYS_NPZ_H_
