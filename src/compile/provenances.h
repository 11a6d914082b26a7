// Keeps track of what each leaf's rows depend on, so that what a pass finds is
// reused exactly where it still holds.

#ifndef ISOFEED_SRC_COMPILE_PROVENANCES_H_
#define ISOFEED_SRC_COMPILE_PROVENANCES_H_

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "src/compile/compiler.h"

namespace isofeed::internal {

// A stage without its inputs, and without all that cannot change a row, such as
// paths.
proto::Stage EssenceOf(proto::Stage stage);

// Of a source's records as they are read. `stage` is the one that opened it.
absl::StatusOr<Provenance> ProvenanceOfSource(const proto::Stage& stage,
                                              const RecordSourcePtr& source);

// Makes each of `provenances` depend on the stage, and on the user's code that
// it runs.
void DependOn(const proto::Stage& stage, const BoundCode& code,
              absl::Span<Provenance> provenances);

// Accounts for a stage that has just been added to the chain.
void AddToProvenances(const proto::Stage& stage, const BoundCode& code,
                      Chain& chain);

// Of all the chain's leaves together.
Provenance JoinedProvenance(const Chain& chain);

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_COMPILE_PROVENANCES_H_
