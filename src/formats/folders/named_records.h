#ifndef ISOFEED_SRC_FORMATS_FOLDERS_NAMED_RECORDS_H_
#define ISOFEED_SRC_FORMATS_FOLDERS_NAMED_RECORDS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "src/formats/reading/file_source.h"
#include "src/store/paths.h"

namespace isofeed::internal {

// Records that each have a name, and one whole file for each other feature.
struct NamedRecords {
  // The last feature is the name.
  Schema schema;
  // They do not depend on where the data lies.
  std::vector<std::string> names = {};
  // For each feature but the last, the file of each record.
  std::vector<std::vector<FoundPath>> files = {};
};

// Requires at least one record.
absl::StatusOr<SourceFiles> OpenNamedRecords(const NamedRecords& records);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_FOLDERS_NAMED_RECORDS_H_
