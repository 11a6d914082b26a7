#ifndef ISOFEED_SRC_FORMATS_FOLDERS_CLASS_WARNINGS_H_
#define ISOFEED_SRC_FORMATS_FOLDERS_CLASS_WARNINGS_H_

// Warnings for folders that are read without fault, but most likely not as the
// user means.

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "src/store/paths.h"

namespace isofeed::internal {

// For classes that were inferred, and not given. `classes` is sorted, and each
// file's `subfolder` is its class.
void WarnOfDoubtfulClasses(absl::Span<const FoundPath> files,
                           const std::vector<std::string>& classes);

// For files whose format is to be told from their content, and so would get no
// labels: warns if they look like one sample each, in a folder for each class.
// It fails if they are clips, which no format would take.
absl::Status WarnOfSamplesInClassFolders(absl::Span<const FoundPath> files);

// The first few names, quoted, as in "a", "b" and 3 more.
std::string QuoteSome(const std::vector<std::string>& names);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_FOLDERS_CLASS_WARNINGS_H_
