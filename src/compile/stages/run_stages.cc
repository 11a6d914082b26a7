// The stages that say how a pipeline is run, and change no row.

#include "absl/status/status.h"
#include "src/base/status.h"
#include "src/compile/limits.h"
#include "src/compile/stage_table.h"

namespace isofeed::internal {

absl::Status CompilePrefetch(const proto::Stage& stage, Compiler& compiler,
                             Chain& /*chain*/) {
  if (!stage.prefetch().has_depth()) return absl::OkStatus();
  if (stage.prefetch().depth() > kMaxPrefetch)
    return Invalid("depth is ", static_cast<int>(stage.prefetch().depth()),
                   "; use 0 to ", kMaxPrefetch);
  compiler.pipeline().prefetch = static_cast<int>(stage.prefetch().depth());
  return absl::OkStatus();
}

// The compiler has taken the limit already, because the passes of earlier
// stages need it.
absl::Status CompileMaskBadRecords(const proto::Stage& stage,
                                   Compiler& /*compiler*/, Chain& /*chain*/) {
  if (stage.mask_bad_records().limit() == 0)
    return Invalid("limit is 0; give the most bad rows to put up with");
  return absl::OkStatus();
}

}  // namespace isofeed::internal

namespace isofeed {

using internal::DatasetAccess;

Dataset Dataset::Prefetch(int depth) const {
  proto::Stage stage;
  stage.mutable_prefetch()->set_depth(depth);
  return DatasetAccess::Append(*this, std::move(stage));
}

Dataset Dataset::MaskBadRecords(uint64_t limit) const {
  proto::Stage stage;
  stage.mutable_mask_bad_records()->set_limit(limit);
  return DatasetAccess::Append(*this, std::move(stage));
}

}  // namespace isofeed
