#ifndef ISOFEED_SRC_STORE_POSIX_POSIX_FILE_SYSTEM_H_
#define ISOFEED_SRC_STORE_POSIX_POSIX_FILE_SYSTEM_H_

#include "src/store/file_system.h"

namespace isofeed::internal {

// Local and mounted files.
FileSystem& PosixFileSystem();

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_STORE_POSIX_POSIX_FILE_SYSTEM_H_
