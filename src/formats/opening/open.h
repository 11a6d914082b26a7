#ifndef ISOFEED_SRC_FORMATS_OPENING_OPEN_H_
#define ISOFEED_SRC_FORMATS_OPENING_OPEN_H_

#include "absl/status/statusor.h"
#include "isofeed/proto/files.pb.h"
#include "src/load/record_source.h"
#include "src/store/preparation.h"

namespace isofeed::internal {

absl::StatusOr<RecordSourcePtr> OpenFiles(const proto::Files& spec,
                                          const Preparation& preparation);
absl::StatusOr<RecordSourcePtr> OpenTokens(const proto::Tokens& spec,
                                           const Preparation& preparation);

// The spec of a file source without what says where its files are, or how
// quickly they are read.
template <typename Spec>
Spec WithoutPlace(Spec spec) {
  spec.clear_paths();
  spec.clear_root();
  spec.clear_io();
  return spec;
}

}  // namespace isofeed::internal

#endif  // ISOFEED_SRC_FORMATS_OPENING_OPEN_H_
