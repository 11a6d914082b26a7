#ifndef ISOFEED_SRC_FORMATS_OPENING_INPUTS_H_
#define ISOFEED_SRC_FORMATS_OPENING_INPUTS_H_

// From the paths that a source names to files that a format can read.

#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "src/formats/common/open_context.h"
#include "src/formats/format.h"
#include "src/store/paths.h"

namespace isofeed::internal {

// A path, and what the file system said of it when the source was opened.
struct InputFile {
  FileVersion version;
  // That of the other file of a Megatron pair, if the name suggests one.
  std::optional<FileStatus> partner;
};

// Reads nothing. Where both files of a Megatron pair may be listed, `may_pair`
// has each noted as the other's partner.
absl::StatusOr<std::vector<InputFile>> StatusOfInputs(
    std::vector<FoundPath> paths, bool may_pair);

// Opens the file, or for the .bin of a Megatron pair its .idx.
absl::StatusOr<FilePtr> OpenInput(const InputFile& input);

// Names the version of an input that OpenInput has opened as `file`. No path
// enters it, so links to a file share what is derived from it.
absl::StatusOr<Stamp> StampOf(const InputFile& input, const File& file);

// The file itself, or a decompressed copy. Fails as CheckNotForeign does.
// `reader` is the format that was asked for, or null.
absl::StatusOr<FilePtr> Decompressed(const FilePtr& file, const Format* reader,
                                     OpenContext& context);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_OPENING_INPUTS_H_
