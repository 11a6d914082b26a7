#ifndef ISOFEED_SRC_FORMATS_TABLES_SAVED_DATASET_H_
#define ISOFEED_SRC_FORMATS_TABLES_SAVED_DATASET_H_

#include "absl/status/statusor.h"
#include "src/formats/common/open_context.h"
#include "src/store/paths.h"

namespace isofeed::internal {

// Format::choose_files for the folders that Hugging Face's `datasets` writes
// with save_to_disk. Each lists its Arrow files, in their order, in its
// state.json.
absl::StatusOr<bool> ChooseSavedDatasetFiles(FoundPaths& found,
                                             OpenContext& context);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_TABLES_SAVED_DATASET_H_
