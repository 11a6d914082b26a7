#ifndef ISOFEED_SRC_FORMATS_MDS_MDS_INDEX_H_
#define ISOFEED_SRC_FORMATS_MDS_MDS_INDEX_H_

#include "absl/status/statusor.h"
#include "src/formats/format.h"

namespace isofeed::internal {

// Format::choose_files: puts the shards that each index.json lists in place of
// its folder's files. An index below another one's folder is passed over, as a
// merged index lists its shards too.
absl::StatusOr<bool> ChooseMdsShards(FoundPaths& found, OpenContext& context);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_MDS_MDS_INDEX_H_
