#ifndef ISOFEED_SRC_FORMATS_TFRECORD_TFRECORD_INDEX_H_
#define ISOFEED_SRC_FORMATS_TFRECORD_TFRECORD_INDEX_H_

#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"
#include "src/store/progress.h"
#include "src/store/words.h"

namespace isofeed::internal {

// A record is its length, the length's checksum, its payload and its checksum.
inline constexpr uint64_t kTfRecordHeaderBytes = 12;
inline constexpr uint64_t kTfRecordFrameBytes = 16;

// Whether the bytes start with a length and its checksum.
bool LooksLikeTfRecord(std::string_view head);

// Checks both checksums of a record of 16 bytes or more.
absl::Status CheckTfRecord(std::string_view record);

// Each record's offset, and then the file's size. The bytes from a damaged
// length to the next whole record count as one record.
absl::StatusOr<IndexWords> IndexTfRecord(const File& file, Progress& progress);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_TFRECORD_TFRECORD_INDEX_H_
