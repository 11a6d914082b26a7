#include "src/formats/mds/mds.h"

#include "absl/status/statusor.h"

namespace isofeed::internal {

Format MdsFormat() {
  return {.id = FileFormat::kMds,
          .name = "mds",
          .open = [](const FilePtr& file,
                     OpenContext&) -> absl::StatusOr<ShardPtr> {
            return absl::UnimplementedError(file->name() +
                                            ": this format is not read yet");
          }};
}

}  // namespace isofeed::internal
