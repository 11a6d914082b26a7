#ifndef ISOFEED_SRC_FORMATS_FOLDERS_WHOLE_FILES_H_
#define ISOFEED_SRC_FORMATS_FOLDERS_WHOLE_FILES_H_

#include "src/formats/format.h"

namespace isofeed::internal {

// Each file is a record, with its path.
Format WholeFilesFormat();

// Each record is the files that share a stem, with that stem.
Format ParallelFoldersFormat();

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_FOLDERS_WHOLE_FILES_H_
