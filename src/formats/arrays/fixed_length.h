#ifndef ISOFEED_SRC_FORMATS_ARRAYS_FIXED_LENGTH_H_
#define ISOFEED_SRC_FORMATS_ARRAYS_FIXED_LENGTH_H_

#include "src/formats/shard.h"

namespace isofeed::internal {

// Records that are the given features, one after another, such as CIFAR's.
absl::StatusOr<ShardPtr> OpenFixedLength(const FilePtr& file,
                                         OpenContext& context);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_ARRAYS_FIXED_LENGTH_H_
