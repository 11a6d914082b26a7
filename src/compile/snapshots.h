#ifndef ISOFEED_SRC_COMPILE_SNAPSHOTS_H_
#define ISOFEED_SRC_COMPILE_SNAPSHOTS_H_

#include <memory>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "src/compile/compiler.h"

namespace isofeed::internal {

// Brings each snapshot of the spec up to date, puts the source that reads it in
// place of it and of the stages before it, and compiles the result.
absl::StatusOr<std::shared_ptr<const CompiledPipeline>> CompileWithSnapshots(
    proto::Pipeline spec, const BoundCode& code, const CompileOptions& options);

// Whether that ended only because this task leaves a snapshot's other parts to
// other tasks.
bool WaitsForOtherTasks(const absl::Status& status);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_COMPILE_SNAPSHOTS_H_
