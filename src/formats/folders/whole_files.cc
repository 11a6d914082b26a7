#include "src/formats/folders/whole_files.h"

#include "absl/status/statusor.h"

namespace isofeed::internal {

Format WholeFilesFormat() {
  return {.id = FileFormat::kWholeFiles,
          .name = "whole_files",
          .open = [](const FilePtr& file,
                     OpenContext&) -> absl::StatusOr<ShardPtr> {
            return absl::UnimplementedError(file->name() +
                                            ": this format is not read yet");
          }};
}

Format ParallelFoldersFormat() {
  return {.id = FileFormat::kParallelFolders,
          .name = "parallel_folders",
          .open = [](const FilePtr& file,
                     OpenContext&) -> absl::StatusOr<ShardPtr> {
            return absl::UnimplementedError(file->name() +
                                            ": this format is not read yet");
          }};
}

}  // namespace isofeed::internal
