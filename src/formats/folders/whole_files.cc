#include "src/formats/folders/whole_files.h"

#include <utility>

#include "absl/status/statusor.h"
#include "src/formats/common/cell_rule.h"
#include "src/formats/folders/file_run.h"
#include "src/formats/folders/named_records.h"

namespace isofeed::internal {
namespace {

absl::StatusOr<SourceFiles> OpenWholeFiles(FoundPaths found,
                                           OpenContext& context) {
  NamedRecords records = {
      {BytesFeature(context.feature_name()), BytesFeature("path")}};
  const size_t shared = SharedFolder(found.files).size();
  records.names.reserve(found.files.size());
  for (const FoundPath& file : found.files)
    records.names.push_back(file.path.substr(shared));
  context.found.files = found.files.size();
  records.files.push_back(std::move(found.files));
  return OpenNamedRecords(records);
}

}  // namespace

Format WholeFilesFormat() {
  return {.id = FileFormat::kWholeFiles,
          .name = "whole_files",
          .options = kTakesFeature,
          .open_folders = OpenWholeFiles};
}

}  // namespace isofeed::internal
