#ifndef ISOFEED_SRC_FORMATS_WEBDATASET_WEBDATASET_H_
#define ISOFEED_SRC_FORMATS_WEBDATASET_WEBDATASET_H_

#include "src/formats/format.h"

namespace isofeed::internal {

// Tar archives in which each sample, a run of members with one key, is a
// record.
Format WebDatasetFormat();

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_WEBDATASET_WEBDATASET_H_
