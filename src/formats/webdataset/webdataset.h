#ifndef ISOFEED_SRC_FORMATS_WEBDATASET_WEBDATASET_H_
#define ISOFEED_SRC_FORMATS_WEBDATASET_WEBDATASET_H_

#include <vector>

#include "src/formats/shard.h"

namespace isofeed::internal {

// Each sample is a record. The files share one schema, so they are opened
// together.
absl::StatusOr<Shards> OpenWebDataset(const std::vector<FilePtr>& files,
                                      OpenContext& context);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_WEBDATASET_WEBDATASET_H_
