#ifndef ISOFEED_SRC_FORMATS_OPENING_CHECK_OPTIONS_H_
#define ISOFEED_SRC_FORMATS_OPENING_CHECK_OPTIONS_H_

#include "absl/status/status.h"
#include "isofeed/pipeline/files.h"
#include "src/formats/format.h"

namespace isofeed::internal {

// Checks what does not depend on the format.
absl::Status CheckFileOptions(const FilesOptions& options);

// Refuses options that the format would ignore.
absl::Status CheckOptionsApply(const FilesOptions& options,
                               const Format& format);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_OPENING_CHECK_OPTIONS_H_
