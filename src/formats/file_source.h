#ifndef ISOFEED_SRC_FORMATS_FILE_SOURCE_H_
#define ISOFEED_SRC_FORMATS_FILE_SOURCE_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "src/formats/shard.h"
#include "src/store/derived_store.h"

namespace isofeed::internal {

// The files of one source, in order. Each has records, and all have one schema.
struct SourceFiles {
  Schema schema = {};
  std::vector<SourcePart> parts = {};
  // Either `shards` has one for each part, or `open` opens each on its first
  // use.
  std::vector<ShardPtr> shards = {};
  std::function<absl::StatusOr<ShardPtr>(size_t part)> open = {};
  // For each part, or empty if they must be worked out from the shards.
  std::vector<uint64_t> fingerprints = {};
  std::optional<uint64_t> version_for_filter_cache = {};
  bool may_hold_bad_records = true;
  // The name of each label, for class folders.
  std::vector<std::string> classes = {};
};

// The files' records, one file after another.
absl::StatusOr<RecordSourcePtr> MakeFileSource(
    SourceFiles files, std::shared_ptr<DerivedStore> store);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_FILE_SOURCE_H_
