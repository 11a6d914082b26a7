#ifndef ISOFEED_SRC_FORMATS_OPENING_FILE_LIST_H_
#define ISOFEED_SRC_FORMATS_OPENING_FILE_LIST_H_

// Opens a source that is a list of files of one format.

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "src/formats/format.h"
#include "src/formats/opening/inputs.h"

namespace isofeed::internal {

// Counts the files, by a catalog if there is one and otherwise by indexing
// them. If `format` is null, it is told from the files. The format and the
// number of files are noted in `context->found`.
absl::StatusOr<SourceFiles> OpenFileList(
    std::vector<InputFile> inputs, const Format* format,
    const std::shared_ptr<OpenContext>& context);

// The same for files that are open already, uncompressed and not empty.
absl::StatusOr<SourceFiles> OpenFileList(
    std::vector<FilePtr> files, const Format* format,
    const std::shared_ptr<OpenContext>& context);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_OPENING_FILE_LIST_H_
