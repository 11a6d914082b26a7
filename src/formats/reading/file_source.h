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
  // Either `record_files` has an entry for each part, or it is empty and `open`
  // opens each part on its first use.
  std::vector<RecordFilePtr> record_files = {};
  std::function<absl::StatusOr<RecordFilePtr>(size_t part)> open = {};
  // The fingerprint of each part. If this is empty, the source asks each
  // RecordFile for its own.
  std::vector<uint64_t> fingerprints = {};
  // If set, the value of SourceIdentity::VersionForFilterCache. Otherwise that
  // is made from the parts' stamps.
  std::optional<uint64_t> version_for_filter_cache = {};
  bool may_hold_bad_records = true;
  // The name of each label, for class folders.
  std::vector<std::string> classes = {};
};

// Makes a source of the files' records, one file after another.
absl::StatusOr<RecordSourcePtr> MakeFileSource(
    SourceFiles files, std::shared_ptr<DerivedStore> store);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_READING_FILE_SOURCE_H_
