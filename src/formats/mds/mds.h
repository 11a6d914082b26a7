#ifndef ISOFEED_SRC_FORMATS_MDS_MDS_H_
#define ISOFEED_SRC_FORMATS_MDS_MDS_H_

#include "src/formats/format.h"

namespace isofeed::internal {

Format MdsFormat();

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_MDS_MDS_H_
