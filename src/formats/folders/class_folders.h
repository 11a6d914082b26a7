#ifndef ISOFEED_SRC_FORMATS_FOLDERS_CLASS_FOLDERS_H_
#define ISOFEED_SRC_FORMATS_FOLDERS_CLASS_FOLDERS_H_

#include "src/formats/format.h"

namespace isofeed::internal {

// Each file is a record, with its folder's rank as the label.
Format ClassFoldersFormat();

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_FOLDERS_CLASS_FOLDERS_H_
