// A pipeline's history says that its sources once had fewer records, or that it
// once packed to another length. Each era gets the order that the pipeline had
// then, and the loaders are always those of today.

#ifndef ISOFEED_SRC_COMPILE_HISTORY_H_
#define ISOFEED_SRC_COMPILE_HISTORY_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "src/compile/compiler.h"
#include "src/order/scanned.h"

namespace isofeed::internal {

// Requires a spec without snapshots.
absl::StatusOr<std::shared_ptr<const CompiledPipeline>> CompileWithHistory(
    proto::Pipeline spec, const BoundCode& code, const CompileOptions& options);

// The same pipeline with another history. It opens and measures nothing.
absl::StatusOr<std::shared_ptr<const CompiledPipeline>> ReplaceHistory(
    std::shared_ptr<const CompiledPipeline> pipeline, const BoundCode& code,
    const proto::History& history);

// For a pack that is being compiled: the lengths that it had earlier in the
// epoch.
absl::StatusOr<std::vector<PackRule::EarlierLength>> EarlierPackLengths(
    Compiler& compiler, const Chain& chain);

// Fails, and says why, unless the pipeline's pack length can change between two
// steps of an epoch with no token lost or repeated.
absl::Status CheckPackLengthCanChange(const proto::Pipeline& spec);

// On one line, as a spec has it between its braces.
std::string HistoryAsText(const proto::History& history);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_COMPILE_HISTORY_H_
