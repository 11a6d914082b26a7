#ifndef ISOFEED_SRC_FORMATS_MDS_MDS_H_
#define ISOFEED_SRC_FORMATS_MDS_MDS_H_

#include "src/formats/format.h"

namespace isofeed::internal {

// The shards of MosaicML Streaming. Each sample is a record.
Format MdsFormat();

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_MDS_MDS_H_
