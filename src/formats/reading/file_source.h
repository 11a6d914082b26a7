#ifndef ISOFEED_SRC_FORMATS_READING_FILE_SOURCE_H_
#define ISOFEED_SRC_FORMATS_READING_FILE_SOURCE_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "src/formats/common/record_file.h"
#include "src/store/derived_store.h"

namespace isofeed::internal {

// The files of one source, in order. Each has records, and all have one schema.
struct SourceFiles {
  Schema schema = {};
  std::vector<SourcePart> parts = {};
  // Either `record files` has one for each part, or `open` opens each on its
  // first use.
  std::vector<RecordFilePtr> record_files = {};
  std::function<absl::StatusOr<RecordFilePtr>(size_t part)> open = {};
  // For each part, or empty if they must be worked out from the record files.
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

#endif  // ISOFEED_SRC_FORMATS_READING_FILE_SOURCE_H_
