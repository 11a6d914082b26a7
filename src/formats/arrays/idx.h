#ifndef ISOFEED_SRC_FORMATS_ARRAYS_IDX_H_
#define ISOFEED_SRC_FORMATS_ARRAYS_IDX_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "src/formats/shard.h"

namespace isofeed::internal {

// The format of MNIST.
bool LooksLikeIdx(std::string_view head);
absl::StatusOr<ShardPtr> OpenIdx(const FilePtr& file, OpenContext& context);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_ARRAYS_IDX_H_
