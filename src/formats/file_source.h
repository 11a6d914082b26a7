#ifndef ISOFEED_SRC_FORMATS_FILE_SOURCE_H_
#define ISOFEED_SRC_FORMATS_FILE_SOURCE_H_

#include <memory>

#include "absl/status/statusor.h"
#include "src/formats/shard.h"
#include "src/load/record_source.h"

namespace isofeed::internal {

// The shards' records, one shard after another. Those that have records must
// have one schema. Requires a shard.
absl::StatusOr<std::shared_ptr<const RecordSource>> JoinShards(
    Shards shards, FileIo::Access access);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_FILE_SOURCE_H_
