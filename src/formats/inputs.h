#ifndef ISOFEED_SRC_FORMATS_INPUTS_H_
#define ISOFEED_SRC_FORMATS_INPUTS_H_

#include <vector>

#include "absl/status/statusor.h"
#include "src/formats/shard.h"
#include "src/store/paths.h"

namespace isofeed::internal {

// Opens the files that have any bytes, in order. A compressed file is replaced
// by a decompressed copy, and a Megatron pair by its .idx.
//
// Data with no header can begin like anything, so it counts as compressed only
// if its name says so.
enum class Header { kExpected, kMayBeAbsent };
absl::StatusOr<std::vector<FilePtr>> OpenInputs(std::vector<FoundPath> paths,
                                                Header header,
                                                OpenContext& context);

// The file itself, or a decompressed copy. Fails as CheckNotForeign does.
absl::StatusOr<FilePtr> Decompressed(const FilePtr& file, Header header,
                                     OpenContext& context);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_INPUTS_H_
