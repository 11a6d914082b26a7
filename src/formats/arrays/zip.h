#ifndef ISOFEED_SRC_FORMATS_ARRAYS_ZIP_H_
#define ISOFEED_SRC_FORMATS_ARRAYS_ZIP_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "src/store/file.h"

namespace isofeed::internal {

struct ZipMember {
  std::string name;
  uint16_t flags = 0;
  uint16_t method = 0;
  uint32_t crc = 0;
  uint64_t stored_bytes = 0;
  uint64_t bytes = 0;
  uint64_t header_offset = 0;
};

// The members that the archive's directory lists, in its order.
absl::StatusOr<std::vector<ZipMember>> ReadZipDirectory(const File& zip);

// Where a member's stored bytes start. They are inside the file.
absl::StatusOr<uint64_t> ZipDataOffset(const File& zip,
                                       const ZipMember& member);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_ARRAYS_ZIP_H_
