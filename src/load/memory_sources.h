#ifndef ISOFEED_SRC_LOAD_MEMORY_SOURCES_H_
#define ISOFEED_SRC_LOAD_MEMORY_SOURCES_H_

// Sources that read no files.
#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "isofeed/pipeline/source.h"
#include "isofeed/pipeline/sources.h"
#include "src/load/record_source.h"

namespace isofeed::internal {

using RecordSourcePtr = std::shared_ptr<const RecordSource>;

RecordSourcePtr MakeRangeSource(int64_t start, uint64_t count);

absl::StatusOr<RecordSourcePtr> MakeArraySource(std::vector<Array> arrays);

absl::StatusOr<RecordSourcePtr> MakeUserSource(
    std::shared_ptr<const Source> source);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_LOAD_MEMORY_SOURCES_H_
