#ifndef ISOFEED_SRC_FORMATS_TABLES_ARROW_MODULE_SPARE_BUFFERS_H_
#define ISOFEED_SRC_FORMATS_TABLES_ARROW_MODULE_SPARE_BUFFERS_H_

#include <cstdint>

#include "arrow/status.h"

namespace isofeed::internal {

// Arrow's system pool, but it keeps up to 128 MiB of large buffers for reuse.
// Decoding a row group takes several of a few megabytes each. The C library
// would hand those back to the kernel, and faulting them in again takes about
// as long as decompressing does. These take no lock, so they also work after a
// fork.

arrow::Status AllocateFromSpares(int64_t size, int64_t alignment,
                                 uint8_t** out);
arrow::Status ReallocateFromSpares(int64_t old_size, int64_t new_size,
                                   int64_t alignment, uint8_t** bytes);
void FreeToSpares(uint8_t* bytes, int64_t alignment);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_TABLES_ARROW_MODULE_SPARE_BUFFERS_H_
