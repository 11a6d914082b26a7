#ifndef ISOFEED_SRC_FORMATS_FOLDERS_CLASS_FOLDERS_H_
#define ISOFEED_SRC_FORMATS_FOLDERS_CLASS_FOLDERS_H_

#include "src/formats/shard.h"
#include "src/store/paths.h"

namespace isofeed::internal {

// Whether the paths named a folder whose subfolders mostly hold images, and no
// fewer of them than there are files beside the subfolders.
bool LooksLikeClassFolders(const FoundPaths& found);

// Each file is a record, with its folder's rank as the label.
absl::StatusOr<Shards> OpenClassFolders(FoundPaths found, OpenContext& context);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_FOLDERS_CLASS_FOLDERS_H_
