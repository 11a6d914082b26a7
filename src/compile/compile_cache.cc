// Compiles a dataset once, however many threads and iterators ask.

#include <atomic>
#include <chrono>
#include <memory>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "src/base/fork.h"
#include "src/base/interrupt.h"
#include "src/base/status.h"
#include "src/compile/compiler.h"
#include "src/compile/description.h"
#include "src/compile/snapshots.h"

namespace isofeed::internal {

class CompileCache {
 public:
  using Pipeline = std::shared_ptr<const CompiledPipeline>;

  absl::StatusOr<Pipeline> Get(const Description& description,
                               const CompileOptions& options) {
    const bool anew = options.preparation.is_explicit;
    if (!anew && has_general_) return general_;
    ISOFEED_RETURN_IF_ERROR(TakeTurn());
    const absl::Cleanup end_turn = [this] { busy_in_ = kNobody; };
    if (!anew && has_general_) return general_;
    if (!anew && special_ != nullptr && special_masks_ == options.masked)
      return special_;
    ISOFEED_ASSIGN_OR_RETURN(
        const Pipeline pipeline,
        CompileWithSnapshots(description.spec, description.code, options));
    if (pipeline->needed_masks) {
      special_ = pipeline;
      special_masks_ = options.masked;
    } else if (!has_general_) {
      general_ = pipeline;
      has_general_ = true;
    }
    return pipeline;
  }

 private:
  static constexpr int kNobody = -1;

  // A mutex would not do. The wait must end on an interrupt, and a child of
  // fork must not wait for its parent's thread.
  absl::Status TakeTurn() {
    while (busy_in_.exchange(ForkGeneration()) == ForkGeneration()) {
      ISOFEED_RETURN_IF_ERROR(CheckInterrupt());
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
    return absl::OkStatus();
  }

  // The fork generation of the thread that is compiling.
  std::atomic<int> busy_in_ = kNobody;
  // The pipeline that serves for any masks. It never changes once it is set.
  std::atomic<bool> has_general_ = false;
  Pipeline general_;
  // The last one that compiled only thanks to its masks.
  Pipeline special_;
  decltype(CompileOptions::masked) special_masks_;
};

std::shared_ptr<CompileCache> NewCompileCache() {
  return std::make_shared<CompileCache>();
}

absl::StatusOr<std::shared_ptr<const CompiledPipeline>> DatasetAccess::Compiled(
    const Dataset& dataset, const CompileOptions& options) {
  const Description& description = Of(dataset);
  ISOFEED_RETURN_IF_ERROR(description.status);
  auto compiled = description.compiled->Get(description, options);
  // A file that is opened later, in the midst of training, must draw no
  // progress.
  options.preparation.progress->Hide();
  if (compiled.ok() || description.origin.empty()) return compiled;
  return At(compiled.status(), description.origin);
}

absl::StatusOr<std::shared_ptr<const CompiledPipeline>> DatasetAccess::Compiled(
    const Dataset& dataset) {
  return Compiled(dataset, {});
}

}  // namespace isofeed::internal
