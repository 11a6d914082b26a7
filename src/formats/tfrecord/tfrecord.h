#ifndef ISOFEED_SRC_FORMATS_TFRECORD_TFRECORD_H_
#define ISOFEED_SRC_FORMATS_TFRECORD_TFRECORD_H_

#include <vector>

#include "src/formats/shard.h"

namespace isofeed::internal {

// The files share one schema, so they are opened together.
absl::StatusOr<Shards> OpenTfRecords(const std::vector<FilePtr>& files,
                                     OpenContext& context);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_TFRECORD_TFRECORD_H_
