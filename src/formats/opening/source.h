#ifndef ISOFEED_SRC_FORMATS_OPENING_SOURCE_H_
#define ISOFEED_SRC_FORMATS_OPENING_SOURCE_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "src/formats/common/open_context.h"
#include "src/load/record_source.h"

namespace isofeed::internal {

// Opens the source that `context->options` describes, and fills in
// `context->found`. Relative paths start at `root`, or else at the current
// folder.
absl::StatusOr<RecordSourcePtr> OpenFileSource(
    const Paths& paths, const std::string& root,
    const std::shared_ptr<OpenContext>& context);

// Of the context's options, only `io` is used.
absl::StatusOr<RecordSourcePtr> OpenTokenSource(
    const Paths& paths, const std::string& root, const TokensOptions& options,
    const std::shared_ptr<OpenContext>& context);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_OPENING_SOURCE_H_
