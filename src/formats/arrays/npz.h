#ifndef ISOFEED_SRC_FORMATS_ARRAYS_NPZ_H_
#define ISOFEED_SRC_FORMATS_ARRAYS_NPZ_H_

#include "src/formats/shard.h"

namespace isofeed::internal {

// Each array is a feature, and row i of all of them is record i.
absl::StatusOr<ShardPtr> OpenNpz(const FilePtr& file, OpenContext& context);

// The features of the largest set of arrays that agree on their rows, if that
// is not all of them. Each of the others gets a note.
absl::StatusOr<std::vector<FileFeature>> ChooseNpzArrays(const FilePtr& file,
                                                         OpenContext& context);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_ARRAYS_NPZ_H_
