#ifndef ISOFEED_SRC_FORMATS_FOLDERS_WHOLE_FILES_H_
#define ISOFEED_SRC_FORMATS_FOLDERS_WHOLE_FILES_H_

#include "src/formats/format.h"

namespace isofeed::internal {

Format WholeFilesFormat();
Format ParallelFoldersFormat();

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_FOLDERS_WHOLE_FILES_H_
